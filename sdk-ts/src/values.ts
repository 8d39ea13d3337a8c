// What the kinds of key that encrypt single values have in common.

import type { Bytes } from "./bytes.ts";
import { KeymootError } from "./errors.ts";
import { toList } from "./many.ts";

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

export function bytesOfItem({ bytes, associated }: Item): number {
  return bytes.length + associated.length;
}

/** A plaintext, or why one ciphertext among many did not open. */
export type Opened = Uint8Array | KeymootError;

/**
 * Opens ciphertexts that may be for different versions of a key. `keyOf` throws for one that is for
 * none. `open` gives each plaintext, or the core's message if it does not open.
 */
export async function openByKey<K>(
  items: Item[],
  keyOf: (ciphertext: Uint8Array) => K,
  open: (key: K, items: Item[], before: number) => Promise<(Uint8Array | string)[]>,
): Promise<Opened[]> {
  const outcomes = new Array<Opened>(items.length);
  const groups = new Map<K, Item[]>();
  for (const item of items) {
    try {
      const key = keyOf(item.bytes);
      if (!groups.get(key)?.push(item)) groups.set(key, [item]);
    } catch (error) {
      if (!(error instanceof KeymootError)) throw error;
      outcomes[item.index] = error;
    }
  }
  let before = items.length - [...groups.values()].reduce((sum, group) => sum + group.length, 0);
  for (const [key, group] of groups) {
    const results = await open(key, group, before);
    for (const [i, { index }] of group.entries()) {
      const result = results[i] ?? "";
      outcomes[index] = typeof result === "string" ? new KeymootError("DAMAGED_DATA", result) : result;
    }
    before += group.length;
  }
  return outcomes;
}

/** The plaintexts, or else the first error, with its ciphertext's place. */
export function allOpened(outcomes: Opened[]): Uint8Array[] {
  return outcomes.map((outcome, i) => {
    if (outcome instanceof Uint8Array) return outcome;
    throw outcomes.length === 1
      ? outcome
      : new KeymootError(outcome.code, `ciphertext ${i}: ${outcome.message}`);
  });
}
