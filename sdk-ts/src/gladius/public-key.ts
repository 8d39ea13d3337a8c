import { base64ToUint8Array, uint8ArrayToBase64 } from "uint8array-extras";
import type { GladiusEncryptor, GladiusWriter } from "../../wasm/joint-client.js";
import { type Bytes, checkText, concat, toBytes } from "../bytes.ts";
import { KeymootError } from "../errors.ts";
import { loadJointModule } from "../joint/module.ts";
import { toAssociated } from "../values.ts";
import { piecesOf } from "./pieces.ts";

export interface GladiusOptions {
  /** Whose message it is, for the policy to rule on. It is stored in the clear, and cannot be changed. */
  owner?: string;
  /** Likewise. */
  labels?: Record<string, string>;
  /** Not secret and not stored, but needed, the same, to decrypt. */
  associatedData?: Bytes;
}

/**
 * Reads what {@link GladiusPublicKey.export} or `keymoot key export` wrote. It needs no identity and no server.
 *
 * ```ts
 * const publicKey = await importGladiusKey(await (await fetch("/inbox.pub")).text());
 * const ciphertext = await publicKey.encrypt("a tip", { owner: "newsdesk" });
 * ```
 */
export async function importGladiusKey(exported: Bytes): Promise<GladiusPublicKey> {
  const text = new TextDecoder().decode(toBytes(exported, () => "the public key"));
  let bytes: Uint8Array;
  try {
    bytes = base64ToUint8Array(text.replace(/\s/g, ""));
  } catch {
    throw new KeymootError("INVALID_INPUT", "this is not an exported gladius public key");
  }
  return new GladiusPublicKey(new (await loadJointModule()).GladiusWriter(bytes), bytes);
}

/** Encrypts offline. */
export class GladiusPublicKey {
  readonly #writer: GladiusWriter;
  readonly #bytes: Uint8Array;

  /** @internal */
  constructor(writer: GladiusWriter, bytes: Uint8Array) {
    this.#writer = writer;
    this.#bytes = bytes;
  }

  get parameters(): string {
    return this.#writer.parameters;
  }

  /** The `publicKey` in the key's certified description. Compare the two if this came by an untrusted way. */
  get certified(): string {
    return this.#writer.certified;
  }

  /** Text, for {@link importGladiusKey}. */
  export(): string {
    return `${uint8ArrayToBase64(this.#bytes)}\n`;
  }

  async encrypt(message: Bytes, options: GladiusOptions = {}): Promise<Uint8Array> {
    const bytes = toBytes(message, () => "the message");
    const encryptor = this.#encryptor(options);
    const parts = [encryptor.header()];
    for await (const piece of piecesOf(bytes)) parts.push(encryptor.push(piece));
    return concat([...parts, encryptor.finish()]);
  }

  /** A stream that takes one message of any length, in pieces, and gives its ciphertext. */
  encryptStream(options: GladiusOptions = {}): ReadableWritablePair<Uint8Array, Bytes> {
    const encryptor = this.#encryptor(options);
    return new TransformStream<Bytes, Uint8Array>({
      start: (controller) => controller.enqueue(encryptor.header()),
      async transform(chunk, controller) {
        for await (const piece of piecesOf(toBytes(chunk, () => "a piece of the message"))) {
          const sealed = encryptor.push(piece);
          if (sealed.length > 0) controller.enqueue(sealed);
        }
      },
      flush: (controller) => controller.enqueue(encryptor.finish()),
    });
  }

  #encryptor({ owner, labels = {}, associatedData }: GladiusOptions): GladiusEncryptor {
    checkText("the owner", owner, labels);
    return this.#writer.encryptor({ owner, labels }, toAssociated(associatedData));
  }
}
