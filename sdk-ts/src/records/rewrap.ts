import { areUint8ArraysEqual } from "uint8array-extras";
import { describeHead } from "../../wasm/keymoot.js";
import type { Client, RequestOptions } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { decryptBatches } from "./decrypt.ts";
import { encryptGroups } from "./encrypt.ts";
import { type OpenFile, openFile, type RangeSource, type Source } from "./source.ts";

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
  const file = await openFile(source, signal);
  const { scheme, dataset, labels, timed } = describeHead(file.head);
  await client.keys.reload(keyName, signal);
  const batches = decryptBatches(client, keyName, withSameHead(file), { signal, reason });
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

/** Storage that showed one header, and then another file, would have that file's records put in any dataset. */
function withSameHead({ size, head, read }: OpenFile): RangeSource {
  return {
    size,
    async read(offset, length) {
      const bytes = await read(offset, length);
      const known = head.subarray(offset, offset + length);
      if (areUint8ArraysEqual(bytes.subarray(0, known.length), known)) return bytes;
      throw new KeymootError("DAMAGED_DATA", "the file changed while it was being read");
    },
  };
}
