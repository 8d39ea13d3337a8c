// What the kinds of key that encrypt single values have in common.

import { envelopeAddressee, type Kind } from "../wasm/keymoot.js";
import type { Bytes } from "./bytes.ts";
import type { Client } from "./client.ts";
import { KeymootError } from "./errors.ts";
import type { CertifiedKey } from "./keys.ts";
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
export function toOpened<T = Uint8Array>(results: (T | string)[]): Opened<T>[] {
  return results.map((result) =>
    typeof result === "string" ? new KeymootError("DAMAGED_DATA", result) : result,
  );
}

export interface OpenOptions extends ManyOptions {
  /** What the items are called, if one bad item will fail them all. It then does so before quota is spent. */
  allOrNone?: string;
}

/** How one kind of key opens its ciphertexts. */
export interface Opener<I, T> {
  name: string;
  kind: Kind;
  /**
   * Gives a function that says which of `versions` an item is for, or throws if it is for none. Items of
   * one version share requests, unless their `group`s differ.
   */
  router(versions: CertifiedKey[]): (item: I) => { version: number; group?: string };
  open(certificate: Uint8Array, items: I[], options: ManyOptions): Promise<Opened<T>[]>;
}

/** The `router` for messages to an identity and for secrets, whose envelopes are alike. */
export function envelopeRouter(kind: Kind): Opener<Item, unknown>["router"] {
  return (versions) => {
    const fingerprints = versions.map(({ info }) => info.fingerprint);
    return ({ bytes }) => ({ version: envelopeAddressee(kind, bytes, fingerprints) });
  };
}

/** Opens ciphertexts that may be for different versions of a key. */
export function openEach<I, T>(
  client: Client,
  items: I[],
  options: OpenOptions,
  { name, kind, router, open }: Opener<I, T>,
): Promise<Opened<T>[]> {
  return client.keys.withVersions(name, kind, options.signal, async (versions) => {
    const route = router(versions);
    const outcomes = new Array<Opened<T>>(items.length);
    const groups = new Map<string, { version: number; places: number[] }>();
    let before = 0;
    for (const [place, item] of items.entries()) {
      try {
        const { version, group = "" } = route(item);
        const id = `${version} ${group}`;
        if (!groups.get(id)?.places.push(place)) groups.set(id, { version, places: [place] });
      } catch (error) {
        if (!(error instanceof KeymootError)) throw error;
        outcomes[place] = error;
        before++;
      }
      if (turnIsOver()) await nextTurn();
    }
    if (options.allOrNone) allOpened(outcomes, options.allOrNone);

    for (const { version, places } of groups.values()) {
      const { certificate } = versions[version] as CertifiedKey;
      const group = places.map((place) => items[place] as I);
      const results = await open(certificate, group, {
        ...options,
        onProgress: ({ done }) => options.onProgress?.({ done: before + done, total: items.length }),
      });
      for (const [i, place] of places.entries()) outcomes[place] = results[i] as Opened<T>;
      before += places.length;
    }
    return outcomes;
  });
}

/** The plaintexts, or else the first error, with its ciphertext's place. */
export function allOpened<T>(outcomes: Opened<T>[], noun = "ciphertext"): T[] {
  return outcomes.map((outcome, i) => {
    if (!(outcome instanceof KeymootError)) return outcome;
    throw outcomes.length === 1
      ? outcome
      : KeymootError.from({ ...outcome.toJSON(), message: `${noun} ${i}: ${outcome.message}` });
  });
}
