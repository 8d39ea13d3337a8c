import type { Check } from "../../wasm/keymoot.js";
import type { Bytes } from "../bytes.ts";
import type { Client } from "../client.ts";
import { inChunks, type ManyOptions, pack, split, toList, type VersionOptions } from "../many.ts";

/** RFC 9497 gives an input's length in two bytes. */
const MAX_INPUT_BYTES = 65_535;
const INPUT_MS = 0.08;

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
    const [client, { check = "umsep", keyVersion, signal, reason }] = [this.#client, options];
    const list = toList(inputs, "input", MAX_INPUT_BYTES);
    const { certificate, info } = await client.keys.find(this.#name, "oprf", { version: keyVersion, signal });
    const outputs = await inChunks(
      client,
      list,
      { ...options, size: 512, bytesOf: ({ length }) => length },
      async (chunk) => {
        const costMs = { client: INPUT_MS * list.length, server: 1 + INPUT_MS * chunk.length };
        const request = { signal, reason, certificate, costMs };
        return split(
          await client.exchange(
            "evaluateOprf",
            [certificate, client.quorum.likely(), pack(chunk), check],
            request,
          ),
          64,
        );
      },
    );
    return { outputs, keyVersion: info.version };
  }
}
