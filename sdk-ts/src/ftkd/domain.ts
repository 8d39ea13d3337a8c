import { stringToUint8Array } from "uint8array-extras";
import type { Client, ExchangeOptions } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { inChunks, type ManyOptions, split, type VersionOptions } from "../many.ts";

/** Each key takes about a pairing, wherever it is computed. */
export const KEY_MS = 1.2;
export const KEYS_A_CHUNK = 128;
const MAX_INPUT_BYTES = 256;

export type DeriveOptions = ManyOptions & VersionOptions;

/**
 * Flexible key derivation in one domain. Each pair of inputs has a whole key. A left key gives, with no
 * server, the whole keys of all pairs with its left input, and a right key likewise.
 *
 * Inputs are a line of 1 to 256 bytes each. The servers see them, so that the policy can rule on them.
 */
export class Domain {
  readonly #client: Client;
  readonly #key: string;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, key: string, name: string) {
    this.#client = client;
    this.#key = key;
    [this.#name = ""] = toInputs([name]);
  }

  /** A secret key for each input, for `complete`. */
  leftKeys(inputs: readonly string[], options: DeriveOptions = {}): Promise<Uint8Array[]> {
    return this.#derive(inputs, toInputs, options, (request, chunk) =>
      this.#client.exchange("deriveLeft", [...request.args, chunk], request),
    );
  }

  /** A secret key for each input, for `complete`. */
  rightKeys(inputs: readonly string[], options: DeriveOptions = {}): Promise<Uint8Array[]> {
    return this.#derive(inputs, toInputs, options, (request, chunk) =>
      this.#client.exchange("deriveRight", [...request.args, chunk], request),
    );
  }

  /** 32 bytes for each pair. */
  wholeKeys(
    pairs: readonly (readonly [left: string, right: string])[],
    options: DeriveOptions = {},
  ): Promise<Uint8Array[]> {
    const check = (): void => {
      if (!Array.isArray(pairs) || !pairs.every((pair) => toInputs(pair).length === 2)) {
        throw new KeymootError("INVALID_INPUT", "give a list of [left, right] pairs");
      }
    };
    return this.#derive(pairs, check, options, async (request, chunk) => {
      const [lefts, rights] = [chunk.map(([left]) => left), chunk.map(([, right]) => right)];
      return split(await this.#client.exchange("deriveWhole", [...request.args, lefts, rights], request), 32);
    });
  }

  /** The whole keys from a left or right key and inputs of the other side. It needs no server. */
  async complete(
    partialKey: Uint8Array,
    others: readonly string[],
    options: ManyOptions = {},
  ): Promise<Uint8Array[]> {
    const [client, key] = [this.#client, new Uint8Array(partialKey)];
    return inChunks(client, toInputs(others), { ...options, size: KEYS_A_CHUNK }, async (chunk) => {
      options.signal?.throwIfAborted();
      return split(
        await client.engine.run(KEY_MS * others.length, async (tasks) => tasks.completeKeys(key, chunk)),
        32,
      );
    });
  }

  async #derive<T>(
    items: readonly T[],
    check: (items: readonly T[]) => void,
    options: DeriveOptions,
    ask: (
      request: ExchangeOptions & { args: [Uint8Array, Uint16Array, string] },
      chunk: T[],
    ) => Promise<Uint8Array[]>,
  ): Promise<Uint8Array[]> {
    const [client, { keyVersion, signal, reason }] = [this.#client, options];
    check(items);
    const { certificate } = await client.keys.find(this.#key, "atse", { version: keyVersion, signal });
    return inChunks(client, items, { ...options, size: KEYS_A_CHUNK }, (chunk) => {
      const costMs = { client: KEY_MS * items.length, server: 3 + KEY_MS * chunk.length };
      return ask(
        { args: [certificate, client.quorum.likely(), this.#name], signal, reason, certificate, costMs },
        chunk,
      );
    });
  }
}

/**
 * Checks a whole list before any of it is sent, and so before any quota is spent. Crossing into the core
 * would turn a lone surrogate into U+FFFD, and so two inputs into one.
 */
export function toInputs(inputs: readonly string[]): readonly string[] {
  if (!Array.isArray(inputs))
    throw new KeymootError("INVALID_INPUT", "give a list of inputs, even if there is only one");
  const bad = inputs.findIndex((input) => !isInput(input));
  if (bad < 0) return inputs;
  throw new KeymootError(
    "INVALID_INPUT",
    `${inputs.length > 2 ? `input ${bad}: ` : ""}a domain, name or input is a string of 1 to ${MAX_INPUT_BYTES} bytes, with no control characters`,
  );
}

function isInput(input: unknown): boolean {
  return (
    typeof input === "string" &&
    /^[^\p{Cc}\p{Cs}]+$/u.test(input) &&
    stringToUint8Array(input).length <= MAX_INPUT_BYTES
  );
}
