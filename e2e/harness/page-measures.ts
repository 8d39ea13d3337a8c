// What a page's user would notice: the wait for a first result, stalls, and memory.

import type { ClusterDescription } from "@keymoot/sdk";
import type { InPage, SdkPage } from "./sdk-page.ts";

export interface Login {
  cluster: ClusterDescription;
  identity: string;
}

/** Milliseconds from `connect` to one record encrypted under the key `default`, in a new document. */
export async function firstResultMs(tab: SdkPage, login: Login): Promise<number> {
  await tab.reload();
  return tab.evaluate(async (sdk, login) => {
    const start = performance.now();
    const kms = await sdk.connect(login);
    await kms.records("default").encrypt(["first"]);
    const elapsed = performance.now() - start;
    kms.close();
    return elapsed;
  }, login);
}

/** The longest wait, in milliseconds, between the ticks of a 4 ms timer while `action` runs. */
export async function longestStallMs<Arg>(
  tab: SdkPage,
  action: InPage<Arg, unknown>,
  arg: Arg,
): Promise<number> {
  const watch = await tab.page.evaluateHandle(() => {
    let [last, longest] = [performance.now(), 0];
    const tick = (): number => {
      const now = performance.now();
      [last, longest] = [now, Math.max(longest, now - last)];
      return longest;
    };
    return { tick, timer: setInterval(tick, 4) };
  });
  await tab.evaluate(action, arg);
  return watch.evaluate(({ tick, timer }) => {
    clearInterval(timer);
    return tick();
  });
}

/** An action for {@link longestStallMs}: connects, encrypts timed 256-byte records, and reads them back. */
export const roundTrip: InPage<Login & { records: number }, void> = async (sdk, { records, ...login }) => {
  const kms = await sdk.connect(login);
  function* rows(): Generator<string> {
    for (let i = 0; i < records; i++) yield String(i).padEnd(256);
  }
  const file = await kms.records("default").encrypt(rows(), { time: (_, i) => i });
  let read = 0;
  for await (const _ of kms.records("default").decrypt(file)) read++;
  kms.close();
  if (read !== records) throw new Error(`read ${read} records of ${records}`);
};

/**
 * The bytes that the page and its workers hold after each of `rounds` rounds of calls, which by default
 * each decrypt one record through the servers. The page must have been opened as `isolated`.
 */
export function memoryByRound(
  tab: SdkPage,
  options: Login & {
    rounds: number;
    callsPerRound: number;
    /** The calls in between evaluate the key `oprf`, which is quicker. */
    decryptEvery?: number;
  },
): Promise<number[]> {
  return tab.evaluate(async (sdk, { rounds, callsPerRound, decryptEvery = 1, ...login }) => {
    const meter = performance as unknown as { measureUserAgentSpecificMemory(): Promise<{ bytes: number }> };
    const kms = await sdk.connect(login);
    const key = kms.records("default");
    const file = await key.encrypt(["one"]);
    const sizes: number[] = [];
    while (sizes.length < rounds) {
      let left = callsPerRound;
      const caller = async (): Promise<void> => {
        while (left-- > 0) {
          if (left % decryptEvery === 0) for await (const _ of key.decrypt(file));
          else await kms.oprf("oprf").evaluate([`${left}`]);
        }
      };
      await Promise.all(Array.from({ length: 16 }, caller));
      sizes.push((await meter.measureUserAgentSpecificMemory()).bytes);
    }
    kms.close();
    return sizes;
  }, options);
}
