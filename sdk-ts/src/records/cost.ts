// Rough times in milliseconds on one thread. They choose between a worker and the caller's thread,
// and say how long to wait for a server before asking another; no result depends on them.

import type { Scheme } from "../../wasm/keymoot.js";

const PER_BYTE = 6e-6;

export const SERVER_SEAL_MS = 5;

export function sealMs(leaves: number, bytes: number): number {
  return 12 + leaves + bytes * PER_BYTE;
}

/** The same for a client and a server, near enough. */
export function openMs(scheme: Scheme, nodes: number): number {
  return 3 + (scheme === "atse" ? 1 : 0.5) * nodes;
}

export function readMs(
  scheme: Scheme | "verify",
  { leaves, length }: { leaves: number; length: number },
): number {
  return 3 + (scheme === "hise" ? 2 * leaves : 0) + length * PER_BYTE;
}

export function locateMs(tailBytes: number): number {
  return 5 + tailBytes * 2e-4;
}

export function unsealMs(nodes: number): number {
  return 2 * nodes;
}
