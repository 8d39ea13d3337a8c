import { verifyBls as verifyAll } from "../../wasm/keymoot.js";
import type { Bytes } from "../bytes.ts";
import type { Client } from "../client.ts";
import { loadCore } from "../core.ts";
import {
  inChunks,
  type ManyOptions,
  pack,
  split,
  toList,
  toPublicKey,
  type VersionOptions,
} from "../many.ts";

const MAX_MESSAGE_BYTES = 16 << 20;
const MESSAGE_MS = { client: 0.5, server: 0.25 };

/**
 * Blind BLS signatures: the servers sign messages that they never see.
 *
 * ```ts
 * const signatures = await kms.bls("tokens").sign(messages);
 * await verifyBlsBatch((await kms.key("tokens")).publicKey, messages, signatures); // true
 * ```
 */
export class BlsKey {
  readonly #client: Client;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, name: string) {
    this.#client = client;
    this.#name = name;
  }

  /** 48 bytes for each message, in the suite `BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_`. */
  async sign(messages: Iterable<Bytes>, options: ManyOptions & VersionOptions = {}): Promise<Uint8Array[]> {
    const [client, { keyVersion, signal, reason }] = [this.#client, options];
    const list = toList(messages, "message", MAX_MESSAGE_BYTES);
    const { certificate } = await client.keys.find(this.#name, "bls", { version: keyVersion, signal });
    return inChunks(
      client,
      list,
      { ...options, size: 256, bytesOf: ({ length }) => length },
      async (chunk) => {
        const costMs = {
          client: MESSAGE_MS.client * list.length,
          server: 1 + MESSAGE_MS.server * chunk.length,
        };
        const request = { signal, reason, certificate, costMs };
        return split(
          await client.exchange("signBls", [certificate, client.quorum.likely(), pack(chunk)], request),
          48,
        );
      },
    );
  }
}

/** Whether a signature is good. It needs no server. */
export function verifyBls(
  publicKey: Uint8Array | string,
  message: Bytes,
  signature: Uint8Array,
): Promise<boolean> {
  return verifyBlsBatch(publicKey, [message], [signature]);
}

/** Whether every signature is good for its message, at a fraction of the cost of checking each. */
export async function verifyBlsBatch(
  publicKey: Uint8Array | string,
  messages: Iterable<Bytes>,
  signatures: Iterable<Uint8Array>,
): Promise<boolean> {
  await loadCore();
  const [texts, tags] = [
    toList(messages, "message", MAX_MESSAGE_BYTES),
    toList(signatures, "signature", MAX_MESSAGE_BYTES),
  ];
  return verifyAll(toPublicKey(publicKey), pack(texts), pack(tags));
}
