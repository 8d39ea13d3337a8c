import type { Check } from "../../wasm/keymoot.js";
import type { Bytes } from "../bytes.ts";
import type { Client } from "../client.ts";
import { exchangeAll, type ManyOptions, pack, split, toList, type VersionOptions } from "../many.ts";

/** RFC 9497 gives an input's length in two bytes. */
const MAX_INPUT_BYTES = 65_535;

export interface OprfOptions extends ManyOptions, VersionOptions {
  /** How the servers' answers are checked. `"umsep"`, the default, is the faster and assumes less. */
  check?: Check;
}

export interface OprfResult {
  /** 64 bytes for each input, as RFC 9497 defines them for ristretto255-SHA512. */
  outputs: Uint8Array[];
  /** Store it with the outputs: another version of the key gives others. */
  keyVersion: number;
}

/**
 * A keyed hash that the servers help compute without seeing its inputs or outputs.
 *
 * ```ts
 * const { outputs, keyVersion } = await kms.oprf("passwords").evaluate(["correct horse"]);
 * ```
 */
export class OprfKey {
  readonly #client: Client;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, name: string) {
    this.#client = client;
    this.#name = name;
  }

  /** A string stands for its UTF-8 bytes, with no Unicode normalisation. */
  async evaluate(inputs: Iterable<Bytes>, options: OprfOptions = {}): Promise<OprfResult> {
    const [client, { check = "umsep", keyVersion, signal }] = [this.#client, options];
    const list = toList(inputs, "input", MAX_INPUT_BYTES);
    const { certificate, info } = await client.keys.find(this.#name, "oprf", { version: keyVersion, signal });
    const outputs = await exchangeAll(client, certificate, list, options, {
      method: "evaluateOprf",
      args: (chunk) => [pack(chunk), check],
      results: (outputs: Uint8Array) => split(outputs, 64),
      size: 512,
      bytesOf: ({ length }) => length,
      itemMs: { client: 0.08, server: 0.08 },
    });
    return { outputs, keyVersion: info.version };
  }
}
