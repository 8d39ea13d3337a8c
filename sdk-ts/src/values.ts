// What the kinds of key that encrypt single values have in common.

import type { Bytes } from "./bytes.ts";
import { KeymootError } from "./errors.ts";
import { type ManyOptions, type Packed, pack, toList } from "./many.ts";
import { nextTurn, turnIsOver } from "./threads/turns.ts";

export const MAX_VALUE_BYTES = 16 << 20;
export const MAX_CIPHERTEXT_BYTES = MAX_VALUE_BYTES + 1024;
const MAX_ASSOCIATED_BYTES = 1 << 16;

export interface AssociatedOptions {
  /**
   * Not secret and not stored, but needed, the same, to decrypt: where the value belongs, such as a
   * row's id. Give one for all the values, or a list with one for each.
   */
  associatedData?: Bytes | readonly Bytes[];
}

export interface Item {
  /** Its place in the caller's list. */
  index: number;
  bytes: Uint8Array;
  associated: Uint8Array;
}

export function toItems(values: Uint8Array[], { associatedData = "" }: AssociatedOptions): Item[] {
  const isShared = !Array.isArray(associatedData);
  const list = toList(
    isShared ? [associatedData as Bytes] : associatedData,
    "associated data",
    MAX_ASSOCIATED_BYTES,
  );
  if (!isShared && list.length !== values.length) {
    throw new KeymootError("INVALID_INPUT", "a list of associated data needs one entry for each value");
  }
  return values.map((bytes, index) => ({
    index,
    bytes,
    associated: list[isShared ? 0 : index] as Uint8Array,
  }));
}

/** The associated data of a single value. */
export function toAssociated(associatedData: Bytes = ""): Uint8Array {
  return toList([associatedData], "associated data", MAX_ASSOCIATED_BYTES)[0] as Uint8Array;
}

export function bytesOfItem({ bytes, associated }: Item): number {
  return bytes.length + associated.length;
}

export function packItems(items: Item[]): [values: Packed, associated: Packed] {
  return [pack(items.map(({ bytes }) => bytes)), pack(items.map(({ associated }) => associated))];
}

/** A plaintext, or why one ciphertext among many did not open. */
export type Opened<T = Uint8Array> = T | KeymootError;

/** The core gives a message in place of what did not open. */
export function toOpened<T>(result: T | string): Opened<T> {
  return typeof result === "string" ? new KeymootError("DAMAGED_DATA", result) : result;
}

export interface OpenOptions extends ManyOptions {
  /** What the items are called, if one bad item will fail them all. It then does so before quota is spent. */
  allOrNone?: string;
}

/** Opens ciphertexts that may be for different versions of a key. `keyOf` throws for one that is for none. */
export async function openByKey<K, T>(
  items: Item[],
  keyOf: (ciphertext: Uint8Array) => K,
  options: OpenOptions,
  open: (key: K, items: Item[], onProgress: ManyOptions["onProgress"]) => Promise<(T | string)[]>,
): Promise<Opened<T>[]> {
  const outcomes = new Array<Opened<T>>(items.length);
  const groups = new Map<K, Item[]>();
  let before = 0;
  for (const item of items) {
    try {
      const key = keyOf(item.bytes);
      if (!groups.get(key)?.push(item)) groups.set(key, [item]);
    } catch (error) {
      if (!(error instanceof KeymootError)) throw error;
      outcomes[item.index] = error;
      before++;
    }
    if (turnIsOver()) await nextTurn();
  }
  if (options.allOrNone) allOpened(outcomes, options.allOrNone);
  for (const [key, group] of groups) {
    const results = await open(key, group, ({ done }) =>
      options.onProgress?.({ done: before + done, total: items.length }),
    );
    for (const [i, { index }] of group.entries()) outcomes[index] = toOpened(results[i] as T | string);
    before += group.length;
  }
  return outcomes;
}

/** The plaintexts, or else the first error, with its ciphertext's place. */
export function allOpened<T>(outcomes: Opened<T>[], noun = "ciphertext"): T[] {
  return outcomes.map((outcome, i) => {
    if (!(outcome instanceof KeymootError)) return outcome;
    throw outcomes.length === 1
      ? outcome
      : new KeymootError(outcome.code, `${noun} ${i}: ${outcome.message}`);
  });
}
