import type { Client, RequestOptions } from "../client.ts";
import { decryptBatches } from "./decrypt.ts";
import { encryptGroups } from "./encrypt.ts";
import { inspectHeader } from "./offline.ts";
import type { Source } from "./source.ts";

export interface RewrapOptions extends RequestOptions {
  /** As for `encrypt`. A file does not record the grain that it was written with. */
  grain?: number | string;
}

interface Row {
  data: Uint8Array;
  time: number;
}

/** Yields a file with the same records, times, preamble, scheme, dataset and labels, under the latest version. */
export async function* rewrap(
  client: Client,
  keyName: string,
  source: Source,
  { signal, reason, grain }: RewrapOptions,
): AsyncGenerator<Uint8Array> {
  const { scheme, dataset, labels, timed } = await inspectHeader(source, { signal });
  await client.keys.reload(keyName, signal);
  const batches = decryptBatches(client, keyName, source, { signal, reason });
  try {
    // The first batch brings the preamble, and its receipt vouches for the header.
    const first = await batches.next();
    async function* groups(): AsyncGenerator<Row[]> {
      for (let next = first; !next.done; next = await batches.next()) {
        const { data, ends, times } = next.value;
        yield Array.from(ends, (end, i) => ({
          data: data.subarray(ends[i - 1] ?? 0, end),
          time: Number(times[i]),
        }));
      }
    }
    yield* encryptGroups<Row>(client, keyName, groups(), {
      ...{ signal, reason, grain, scheme, dataset, labels },
      preamble: first.done ? undefined : first.value.preamble,
      encode: (row) => row.data,
      time: timed ? (row) => row.time : undefined,
    });
  } finally {
    await batches.return(undefined);
  }
}
