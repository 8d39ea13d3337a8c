// The unit NP: the time of one native blstrs pairing on this machine, now.

type Probes = typeof import("../../../scripts/probe.mjs");

/** It is loaded from where it lies, since it finds the repository by its own place. */
export const { OPERATIONS, Probe }: Probes = await import(
  new URL("../../scripts/probe.mjs", import.meta.url).href
);

/** In milliseconds. Each case measures it afresh, since a shared machine's speed drifts. */
export async function nativePairingMs(): Promise<number> {
  return (await Probe.native()).time("pairing") / 1000;
}
