import { stringToUint8Array } from "uint8array-extras";
import { toBinary } from "../bytes.ts";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { exchangeAll, inChunks, type ManyOptions, split, type VersionOptions } from "../many.ts";

/** Each key takes about a pairing, wherever it is computed. */
export const KEYS = { size: 128, itemMs: { client: 1.2, server: 1.2 } };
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
    return this.#partialKeys("deriveLeft", inputs, options);
  }

  /** A secret key for each input, for `complete`. */
  rightKeys(inputs: readonly string[], options: DeriveOptions = {}): Promise<Uint8Array[]> {
    return this.#partialKeys("deriveRight", inputs, options);
  }

  /** 32 bytes for each pair. */
  async wholeKeys(
    pairs: readonly (readonly [left: string, right: string])[],
    options: DeriveOptions = {},
  ): Promise<Uint8Array[]> {
    if (!Array.isArray(pairs) || !pairs.every((pair) => Array.isArray(pair) && toInputs(pair).length === 2))
      throw new KeymootError("INVALID_INPUT", "give a list of [left, right] pairs");
    return exchangeAll(this.#client, await this.#certificate(options), pairs, options, {
      ...KEYS,
      method: "deriveWhole",
      args: (chunk) => [this.#name, chunk.map(([left]) => left), chunk.map(([, right]) => right)],
      results: (keys: Uint8Array) => split(keys, 32),
    });
  }

  /** The whole keys from a left or right key and inputs of the other side. It needs no server. */
  async complete(
    partialKey: Uint8Array,
    others: readonly string[],
    options: ManyOptions = {},
  ): Promise<Uint8Array[]> {
    const [client, key] = [this.#client, new Uint8Array(toBinary(partialKey, () => "the left or right key"))];
    return inChunks(client, toInputs(others), { ...options, ...KEYS }, async (chunk) => {
      options.signal?.throwIfAborted();
      return split(
        await client.engine.run(KEYS.itemMs.client * others.length, async (tasks) =>
          tasks.completeKeys(key, chunk),
        ),
        32,
      );
    });
  }

  async #partialKeys(
    method: "deriveLeft" | "deriveRight",
    inputs: readonly string[],
    options: DeriveOptions,
  ): Promise<Uint8Array[]> {
    const list = toInputs(inputs);
    return exchangeAll(this.#client, await this.#certificate(options), list, options, {
      ...KEYS,
      method,
      args: (chunk) => [this.#name, chunk],
      results: (keys: Uint8Array[]) => keys,
    });
  }

  async #certificate({ keyVersion: version, signal }: DeriveOptions): Promise<Uint8Array> {
    return (await this.#client.keys.find(this.#key, "atse", { version, signal })).certificate;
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
