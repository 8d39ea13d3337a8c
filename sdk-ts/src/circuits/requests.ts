// What the calls on `aes`, `hmac` and `kmac` keys share.

import type { Client } from "../client.ts";
import { type Computation, compute } from "../joint/compute.ts";
import type { CertifiedKey } from "../keys.ts";
import type { ManyOptions } from "../many.ts";

/** A guess at the servers' time for the largest request. */
const COST_MS = 3000;

/**
 * Makes a request for each run of a job, where `ends` says how far each goes. They go one after another,
 * since that is how the servers take them.
 */
export async function inRequests(
  client: Client,
  { certificate }: CertifiedKey,
  ends: Iterable<number>,
  { signal, reason, onProgress }: ManyOptions,
  request: (start: number, end: number) => Computation["begin"],
): Promise<Uint8Array[]> {
  const [all, outputs] = [[...ends], [] as Uint8Array[]];
  for (const [i, end] of all.entries()) {
    const begin = request(all[i - 1] ?? 0, end);
    outputs.push(
      await compute(client, { certificate, members: (t) => t, costMs: COST_MS, begin, signal, reason }),
    );
    onProgress?.({ done: end, total: all.at(-1) ?? end });
  }
  return outputs;
}
