import type { Records } from "../../wasm/keymoot.js";
import { type Bytes, isCollection } from "../bytes.ts";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { checkKeyName } from "../keys.ts";
import type { ManyOptions } from "../many.ts";
import { nextTurn, turnIsOver } from "../threads/turns.ts";
import { type DecryptOptions, decryptBatches, type Expectations } from "./decrypt.ts";
import { type EncryptOptions, encryptGroups, type Rows } from "./encrypt.ts";
import { joinPaced } from "./flow.ts";
import { DEFAULT_FLUSH_MS } from "./flush.ts";
import { type RewrapOptions, rewrap } from "./rewrap.ts";
import { decryptRows, type ExtractOptions, extractRows } from "./rows.ts";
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
    checkKeyName(name);
    this.#client = client;
    this.#name = name;
  }

  /** Encrypts rows into a file in memory. */
  async encrypt<Row = Bytes>(
    rows: Rows<Row>,
    options: EncryptOptions<Row> = {},
  ): Promise<Uint8Array<ArrayBuffer>> {
    const pieces: Uint8Array[] = [];
    for await (const piece of this.#encrypt(asGroups(rows), options)) pieces.push(piece);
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
    const pieces = this.#encrypt(groups(), {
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
    return this.#encrypt(checked(groups), options);
  }

  async *#encrypt<Row>(
    groups: Rows<Iterable<Row>>,
    options: EncryptOptions<Row>,
  ): AsyncGenerator<Uint8Array> {
    for (const option of ["time", "encode"] as const) {
      if (options[option] !== undefined && typeof options[option] !== "function")
        throw new KeymootError("INVALID_INPUT", `\`${option}\` is a function of a row and its number`);
    }
    yield* encryptGroups(this.#client, this.#name, groups, options);
  }

  /** Reads a file, or a range of it. A file under another key is refused. */
  decrypt(source: Source, options: DecryptOptions = {}): Decryption {
    const batches = (): AsyncGenerator<Records> => decryptBatches(this.#client, this.#name, source, options);
    async function* each<T>(make: (records: Records, i: number) => T): AsyncGenerator<T> {
      for await (const records of batches()) {
        for (let i = 0; i < records.ends.length; i++) {
          yield make(records, i);
          if (i % 64 === 63 && turnIsOver()) await nextTurn();
        }
      }
    }
    return {
      batches,
      entries: () => each(entryAt),
      [Symbol.asyncIterator]: () => each(dataAt),
    };
  }

  /**
   * Yields the bytes of a file with the same contents, under the key's latest version. It takes the rights
   * to decrypt and to encrypt, and the caller becomes the writer.
   */
  rewrap(source: Source, options: RewrapOptions = {}): AsyncGenerator<Uint8Array> {
    return rewrap(this.#client, this.#name, source, options);
  }

  /** Takes records out of an `atse` file, still encrypted, each as a row that can be kept and decrypted alone. It needs no server. */
  extractRows(source: Source, options: ExtractOptions = {}): AsyncIterable<Uint8Array> {
    return extractRows(this.#client, this.#name, source, options);
  }

  /** The records of rows from any files under this key, in the rows' order. */
  async decryptRows(
    rows: Iterable<Uint8Array>,
    options: ManyOptions & Expectations = {},
  ): Promise<RecordEntry[]> {
    const opened = await decryptRows(this.#client, this.#name, rows, options);
    return opened.flatMap((records) => Array.from(records.ends, (_, i) => entryAt(records, i)));
  }
}

function dataAt({ data, ends }: Records, i: number): Uint8Array {
  return data.subarray(ends[i - 1] ?? 0, ends[i]);
}

function entryAt(records: Records, i: number): RecordEntry {
  return { index: Number(records.indexes[i]), time: records.times[i], data: dataAt(records, i) };
}

async function* asGroups<Row>(rows: Rows<Row>): AsyncGenerator<Iterable<Row>> {
  if (!isRows(rows))
    throw new KeymootError(
      "INVALID_INPUT",
      "encrypt takes a list of records, such as an array or a generator",
    );
  if (Symbol.iterator in rows) yield rows;
  else for await (const row of rows) yield [row];
}

/** A row in the place of a group would become one record for each character. */
async function* checked<Row>(groups: Rows<Iterable<Row>>): AsyncGenerator<Iterable<Row>> {
  const mistake = () => new KeymootError("INVALID_INPUT", "encryptGroups takes a list of lists of records");
  if (!isRows(groups)) throw mistake();
  for await (const group of groups) {
    if (!isCollection(group) || !(Symbol.iterator in group)) throw mistake();
    yield group;
  }
}

function isRows(value: unknown): boolean {
  return isCollection(value) && (Symbol.iterator in value || Symbol.asyncIterator in value);
}
