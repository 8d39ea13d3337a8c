// Calls that take a list of values: checking the list, and spreading it over requests and threads.

import { hexToUint8Array } from "uint8array-extras";
import type { Core } from "../wasm/keymoot.js";
import { type Bytes, concat, isCollection, toBinary, toBytes } from "./bytes.ts";
import type { Client, RequestOptions } from "./client.ts";
import { KeymootError } from "./errors.ts";
import type { Protocol } from "./threads/tasks.ts";

/** A request holds no more than this, unless one value alone does. */
const CHUNK_BYTES = 2 << 20;
/** A guess at a server's time for a request, apart from its items. */
const REQUEST_MS = 3;

export interface ManyOptions extends RequestOptions {
  /** Called after each request's worth of values. */
  onProgress?: (progress: { done: number; total: number }) => void;
}

export interface VersionOptions {
  /** By default, the latest. */
  keyVersion?: number;
}

/** Values laid end to end, and their lengths: the form in which a list crosses into the core. */
export type Packed = [data: Uint8Array, lengths: Uint32Array];

export function pack(values: readonly Uint8Array[]): Packed {
  return [concat(values), Uint32Array.from(values, ({ length }) => length)];
}

/** Cuts results of one length apart. Each gets its own buffer, so that sending one on sends no other. */
export function split(bytes: Uint8Array, length: number): Uint8Array[] {
  return Array.from({ length: bytes.length / length }, (_, i) => bytes.slice(i * length, (i + 1) * length));
}

/** Checks a whole list before any of it is sent, and so before any quota is spent. */
export function toList(
  values: Iterable<Bytes>,
  noun: string,
  limit: number,
  convert = toBytes,
): Uint8Array[] {
  if (!isCollection(values) || !(Symbol.iterator in values))
    throw new KeymootError(
      "INVALID_INPUT",
      `give a list of ${noun}s, such as an array, even if there is only one`,
    );
  return Array.from(values, (value, i) => {
    const bytes = convert(value, () => `${noun} ${i}`);
    if (bytes.length > limit)
      throw new KeymootError("LIMIT_EXCEEDED", `${noun} ${i} is over the limit of ${limit} bytes`);
    // A generator may reuse its buffer.
    return Array.isArray(values) || bytes !== value ? bytes : new Uint8Array(bytes);
  });
}

/** The same, for ciphertexts, signatures and the like. */
export function toBinaryList(values: Iterable<Uint8Array>, noun: string, limit = Infinity): Uint8Array[] {
  return toList(values, noun, limit, toBinary);
}

/** A public key as bytes, or in hexadecimal as `key show` prints it. */
export function toPublicKey(key: Uint8Array | string): Uint8Array {
  try {
    return key instanceof Uint8Array ? key : hexToUint8Array(key.trim());
  } catch {
    throw new KeymootError("INVALID_INPUT", "a public key is a Uint8Array, or hexadecimal text");
  }
}

export interface Chunking<T> {
  /** The most items in one request. */
  size: number;
  bytesOf?(item: T): number;
}

/** Runs `request` on successive chunks, several at once, and gives the results in the items' order. */
export async function inChunks<T, R>(
  client: Client,
  items: readonly T[],
  { size, bytesOf, onProgress }: Chunking<T> & Pick<ManyOptions, "onProgress">,
  request: (chunk: T[]) => Promise<R[]>,
): Promise<R[]> {
  function* chunks(): Generator<T[]> {
    let [chunk, bytes] = [[] as T[], 0];
    for (const item of items) {
      chunk.push(item);
      bytes += bytesOf?.(item) ?? 0;
      if (chunk.length < size && bytes < CHUNK_BYTES) continue;
      yield chunk;
      [chunk, bytes] = [[], 0];
    }
    if (chunk.length > 0) yield chunk;
  }
  const results: R[] = [];
  for await (const some of client.engine.pipeline(chunks(), request)) {
    results.push(...some);
    onProgress?.({ done: results.length, total: items.length });
  }
  return results;
}

type OwnArgs<P extends Protocol> =
  Parameters<Core[P]> extends [unknown, unknown, ...infer Rest] ? Rest : never;

/** A protocol that gives a result for each of a list of items, many to a request. */
export interface ListProtocol<P extends Protocol, T, O, R> extends Chunking<T> {
  /** The method of `Core`, which takes a certificate, the servers likely to answer, and then `args`. */
  method: P;
  args(chunk: T[]): [...OwnArgs<P>];
  /** One for each item, from what the exchange finishes as. */
  results(outcome: O): R[];
  /** Rough guesses at the time for one item. */
  itemMs: { client: number; server: number };
}

/** Runs a protocol on all the items, under the key of `certificate`. */
export function exchangeAll<P extends Protocol, T, O, R>(
  client: Client,
  certificate: Uint8Array,
  items: readonly T[],
  { signal, reason, onProgress }: ManyOptions,
  { method, args, results, itemMs, ...chunking }: ListProtocol<P, T, O, R>,
): Promise<R[]> {
  return inChunks(client, items, { ...chunking, onProgress }, async (chunk) => {
    const costMs = {
      client: itemMs.client * items.length,
      server: REQUEST_MS + itemMs.server * chunk.length,
    };
    const all = [certificate, client.quorum.likely(), ...args(chunk)] as unknown as Parameters<Core[P]>;
    return results((await client.exchange(method, all, { signal, reason, certificate, costMs })) as O);
  });
}
