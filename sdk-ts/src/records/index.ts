import type { Records } from "../../wasm/keymoot.js";
import type { Bytes } from "../bytes.ts";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { nextTurn, turnIsOver } from "../threads/turns.ts";
import { type DecryptOptions, decryptBatches } from "./decrypt.ts";
import { type EncryptOptions, encryptGroups, type Rows } from "./encrypt.ts";
import { joinPaced } from "./flow.ts";
import { DEFAULT_FLUSH_MS } from "./flush.ts";
import type { Source } from "./source.ts";

export interface RecordEntry {
  /** The record's place in the file, from 0. */
  index: number;
  /** Milliseconds since 1970, if the file is timed. */
  time: number | undefined;
  data: Uint8Array;
}

/** The selected records, in the file's order. Nothing happens until it is iterated. */
export interface Decryption extends AsyncIterable<Uint8Array> {
  /** The same records, each with its number and time. */
  entries(): AsyncIterable<RecordEntry>;
  /** The same records, packed a batch at a time. This is the fastest way through a large file. */
  batches(): AsyncIterable<Records>;
}

/**
 * Encrypts and decrypts files of records under one key.
 *
 * ```ts
 * const payments = kms.records("payments");
 * const file = await payments.encrypt(rows, { time: (row, i) => times[i] });
 * for await (const record of payments.decrypt(file, { from, to })) console.log(record);
 * ```
 */
export class RecordsKey {
  readonly #client: Client;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, name: string) {
    this.#client = client;
    this.#name = name;
  }

  /** Encrypts rows into a file in memory. */
  async encrypt<Row = Bytes>(
    rows: Rows<Row>,
    options: EncryptOptions<Row> = {},
  ): Promise<Uint8Array<ArrayBuffer>> {
    const pieces: Uint8Array[] = [];
    for await (const piece of this.encryptGroups(asGroups(rows), options)) pieces.push(piece);
    return joinPaced(pieces);
  }

  /** A stream that takes one row a chunk, and gives the bytes of the file. */
  encryptStream<Row = Bytes>(options: EncryptOptions<Row> = {}): ReadableWritablePair<Uint8Array, Row> {
    const input = new TransformStream<Row, Row>();
    const rows = input.readable.getReader();
    let cancelled = false;
    async function* groups(): AsyncGenerator<Row[]> {
      for (let next = await rows.read(); !next.done; next = await rows.read()) yield [next.value];
      // Cancelling looks like the end of the rows, and must not get the file a manifest.
      if (cancelled) throw new KeymootError("INVALID_INPUT", "the stream was cancelled");
    }
    const pieces = this.encryptGroups(groups(), {
      ...options,
      flushMs: options.flushMs ?? DEFAULT_FLUSH_MS,
    });
    const stop = async (reason: unknown): Promise<void> => {
      cancelled = true;
      await Promise.allSettled([rows.cancel(reason), pieces.return(undefined)]);
    };
    const readable = new ReadableStream<Uint8Array>({
      async pull(controller) {
        const next = await pieces.next().catch(async (error: unknown) => {
          await stop(error);
          throw error;
        });
        if (!next.done) return controller.enqueue(next.value);
        controller.close();
        // If the file ended because it is full, this fails the writes that found no room.
        await stop(new KeymootError("LIMIT_EXCEEDED", "the file is full"));
      },
      cancel: stop,
    });
    return { readable, writable: input.writable };
  }

  /** Takes rows many at a time and yields the bytes of the file. This is the fastest way to stream. */
  encryptGroups<Row = Bytes>(
    groups: Rows<Iterable<Row>>,
    options: EncryptOptions<Row> = {},
  ): AsyncGenerator<Uint8Array> {
    return encryptGroups(this.#client, this.#name, groups, options);
  }

  /** Reads a file, or a range of it. A file under another key is refused. */
  decrypt(source: Source, options: DecryptOptions = {}): Decryption {
    const batches = (): AsyncGenerator<Records> => decryptBatches(this.#client, this.#name, source, options);
    async function* each<T>(make: (records: Records, i: number, data: Uint8Array) => T): AsyncGenerator<T> {
      for await (const records of batches()) {
        const { data, ends } = records;
        for (let i = 0; i < ends.length; i++) {
          yield make(records, i, data.subarray(ends[i - 1] ?? 0, ends[i]));
          if (i % 64 === 63 && turnIsOver()) await nextTurn();
        }
      }
    }
    return {
      batches,
      entries: () =>
        each(({ indexes, times }, i, data) => ({ index: Number(indexes[i]), time: times[i], data })),
      [Symbol.asyncIterator]: () => each((_records, _i, data) => data),
    };
  }
}

async function* asGroups<Row>(rows: Rows<Row>): AsyncGenerator<Iterable<Row>> {
  // A lone string is iterable too, and would become one record for each character.
  const isList = typeof rows === "object" && rows !== null && !ArrayBuffer.isView(rows);
  if (isList && Symbol.iterator in rows) yield rows;
  else if (isList && Symbol.asyncIterator in rows) for await (const row of rows) yield [row];
  else
    throw new KeymootError(
      "INVALID_INPUT",
      "encrypt takes a list of records, such as an array or a generator",
    );
}
