import { elgamalAddressee, encryptElgamal as encrypt } from "../../wasm/keymoot.js";
import { type Bytes, toBytes } from "../bytes.ts";
import type { Client } from "../client.ts";
import { loadCore } from "../core.ts";
import { KeymootError } from "../errors.ts";
import { exchangeAll, type ManyOptions, toBinaryList, toPublicKey, type VersionOptions } from "../many.ts";
import {
  type AssociatedOptions,
  allOpened,
  bytesOfItem,
  MAX_CIPHERTEXT_BYTES,
  type Opened,
  type OpenOptions,
  openEach,
  packItems,
  toAssociated,
  toItems,
  toOpened,
} from "../values.ts";

/** Encrypts to an ElGamal key. It needs no identity and no server. */
export async function encryptElgamal(
  publicKey: Uint8Array | string,
  message: Bytes,
  { associatedData = "" }: { associatedData?: Bytes } = {},
): Promise<Uint8Array> {
  await loadCore();
  const bytes = toBytes(message, () => "the message");
  return encrypt(toPublicKey(publicKey), bytes, toAssociated(associatedData));
}

/**
 * Public-key encryption whose decryption does not tell the servers which ciphertexts are opened.
 *
 * ```ts
 * const ciphertext = await encryptElgamal(publicKey, "a sealed bid"); // anyone, offline
 * const [bid] = await kms.elgamal("bids").decrypt([ciphertext]);
 * ```
 */
export class ElgamalKey {
  readonly #client: Client;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, name: string) {
    this.#client = client;
    this.#name = name;
  }

  /** Looks up the public key, and encrypts to it. */
  async encrypt(
    message: Bytes,
    options: VersionOptions & { associatedData?: Bytes; signal?: AbortSignal } = {},
  ): Promise<Uint8Array> {
    const { info } = await this.#client.keys.find(this.#name, "elgamal", {
      version: options.keyVersion,
      signal: options.signal,
    });
    return encryptElgamal(info.publicKey, message, options);
  }

  /** The plaintexts. If any ciphertext does not open, the error says which. */
  async decrypt(
    ciphertexts: Iterable<Uint8Array>,
    options?: ManyOptions & AssociatedOptions,
  ): Promise<Uint8Array[]> {
    return allOpened(await this.#decrypt(ciphertexts, { ...options, allOrNone: "ciphertext" }));
  }

  /** Each plaintext or its own error, so that one sender's junk does not hold up everyone else's messages. */
  async decryptEach(
    ciphertexts: Iterable<Uint8Array>,
    options: ManyOptions & AssociatedOptions = {},
  ): Promise<Opened[]> {
    return this.#decrypt(ciphertexts, options);
  }

  #decrypt(ciphertexts: Iterable<Uint8Array>, options: OpenOptions & AssociatedOptions): Promise<Opened[]> {
    const items = toItems(toBinaryList(ciphertexts, "ciphertext"), options);
    return openEach(this.#client, items, options, {
      name: this.#name,
      kind: "elgamal",
      router(versions) {
        const publicKeys = versions.map(({ info }) => toPublicKey(info.publicKey));
        return ({ bytes }) => {
          if (bytes.length > MAX_CIPHERTEXT_BYTES)
            throw new KeymootError("DAMAGED_DATA", "this is longer than any ciphertext");
          return { version: elgamalAddressee(bytes, publicKeys) };
        };
      },
      open: (certificate, group, options) =>
        exchangeAll(this.#client, certificate, group, options, {
          method: "decryptElgamal",
          args: packItems,
          results: toOpened<Uint8Array>,
          size: 512,
          bytesOf: bytesOfItem,
          itemMs: { client: 0.08, server: 0.08 },
        }),
    });
  }
}
