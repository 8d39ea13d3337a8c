import { verifyBls as verifyAll } from "../../wasm/keymoot.js";
import type { Bytes } from "../bytes.ts";
import type { Client } from "../client.ts";
import { loadCore } from "../core.ts";
import { KeymootError } from "../errors.ts";
import {
  exchangeAll,
  type ManyOptions,
  pack,
  split,
  toBinaryList,
  toList,
  toPublicKey,
  type VersionOptions,
} from "../many.ts";
import { counted } from "../text.ts";
import { nextTurn } from "../threads/turns.ts";

const MAX_MESSAGE_BYTES = 16 << 20;
const CHUNK = 256;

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
    const [client, { keyVersion, signal }] = [this.#client, options];
    const list = toList(messages, "message", MAX_MESSAGE_BYTES);
    const { certificate } = await client.keys.find(this.#name, "bls", { version: keyVersion, signal });
    return exchangeAll(client, certificate, list, options, {
      method: "signBls",
      args: (chunk) => [pack(chunk)],
      results: (signatures: Uint8Array) => split(signatures, 48),
      size: CHUNK,
      bytesOf: ({ length }) => length,
      itemMs: { client: 0.5, server: 0.25 },
    });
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
  { signal, onProgress }: Pick<ManyOptions, "signal" | "onProgress"> = {},
): Promise<boolean> {
  await loadCore();
  const [key, texts, tags] = [
    toPublicKey(publicKey),
    toList(messages, "message", MAX_MESSAGE_BYTES),
    toBinaryList(signatures, "signature"),
  ];
  if (tags.length !== texts.length) {
    throw new KeymootError(
      "INVALID_INPUT",
      `got ${counted(tags.length, "signature")} for ${counted(texts.length, "message")}`,
    );
  }
  let done = 0;
  // An empty batch goes round once too, so that a bad public key is always an error.
  do {
    if (done > 0) await nextTurn();
    signal?.throwIfAborted();
    const end = Math.min(done + CHUNK, texts.length);
    if (!verifyAll(key, pack(texts.slice(done, end)), pack(tags.slice(done, end)))) return false;
    done = end;
    onProgress?.({ done, total: texts.length });
  } while (done < texts.length);
  return true;
}
