import { type Bytes, concat, toBytes } from "../bytes.ts";
import type { Client, RequestOptions } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { loadJointModule } from "../joint/module.ts";
import { type ManyOptions, pack, split, toBinaryList, toList, type VersionOptions } from "../many.ts";
import type { CircuitKind } from "./keys.ts";
import { inRequests } from "./requests.ts";

export const MAX_MAC_MESSAGE = 4096;
/** The shortest tag, the usual one and the longest, in bytes. */
const TAG_BYTES = { aes: [16, 16, 16], hmac: [32, 32, 32], kmac: [16, 32, 168] } as const;

export interface MacOptions extends RequestOptions, VersionOptions {
  /** Of a KMAC tag, in bytes: 16 to 168, and 32 by default. CMAC's have 16, and HMAC's 32. */
  length?: number;
}

/**
 * HMAC-SHA256, KMAC128 or AES-CMAC. The servers see the length of each message, and no message, tag or verdict.
 * A message has at most 4,096 bytes, and a string stands for its UTF-8 bytes.
 *
 * ```ts
 * const tag = await kms.hmac("webhooks").sign(body);
 * if (await kms.hmac("webhooks").verify(body, tag)) accept(body);
 * ```
 */
export class MacKey {
  readonly #client: Client;
  readonly #name: string;
  readonly #kind: CircuitKind;

  /** @internal */
  constructor(client: Client, name: string, kind: CircuitKind) {
    this.#client = client;
    this.#name = name;
    this.#kind = kind;
  }

  /** Takes the right `mac`. */
  async sign(message: Bytes, options?: MacOptions): Promise<Uint8Array> {
    return (await this.signMany([toBytes(message, () => "the message")], options))[0] as Uint8Array;
  }

  /**
   * Takes the right `mac-verify`, and tells nothing of what the right tag is. It resolves to `false` only for
   * a wrong tag, and rejects whenever there is no answer.
   */
  async verify(message: Bytes, tag: Uint8Array, options?: MacOptions): Promise<boolean> {
    return (await this.verifyMany([toBytes(message, () => "the message")], [tag], options))[0] as boolean;
  }

  async signMany(messages: Iterable<Bytes>, options: MacOptions & ManyOptions = {}): Promise<Uint8Array[]> {
    const [list, length] = [toList(messages, "message", MAX_MAC_MESSAGE), this.#tagBytes(options)];
    return split(await this.#authenticate(list, length, options), length);
  }

  /** Whether each tag is its message's. */
  async verifyMany(
    messages: Iterable<Bytes>,
    tags: Iterable<Uint8Array>,
    options: MacOptions & ManyOptions = {},
  ): Promise<boolean[]> {
    const [list, length] = [toList(messages, "message", MAX_MAC_MESSAGE), this.#tagBytes(options)];
    const given = toBinaryList(tags, "tag").map((tag) => new Uint8Array(tag));
    if (given.length !== list.length)
      throw new KeymootError("INVALID_INPUT", "give one tag for each message");
    // The caller sets the length, never the tag. One of another length is wrong, but is asked about like
    // the rest, so that every answer has passed the policy and is in the audit log.
    const fitted = given.map((tag) => (tag.length === length ? tag : new Uint8Array(length)));
    const verdicts = await this.#authenticate(list, length, options, fitted);
    return given.map((tag, i) => tag.length === length && verdicts[i] === 1);
  }

  async #authenticate(
    messages: Uint8Array[],
    length: number,
    options: MacOptions & ManyOptions,
    tags?: Uint8Array[],
  ): Promise<Uint8Array> {
    const { keyVersion: version, signal } = options;
    const [key, { requestEnds }] = await Promise.all([
      this.#client.keys.find(this.#name, this.#kind, { version, signal }),
      loadJointModule(),
    ]);
    const ends = requestEnds(
      key.info,
      Uint32Array.from(messages, (message) => message.length),
      length,
    );
    const outputs = await inRequests(this.#client, key, ends, options, (start, end) => {
      const [some, theirs] = [pack(messages.slice(start, end)), tags && concat(tags.slice(start, end))];
      return (module, target) => module.authenticate(target, some, length, theirs);
    });
    return concat(outputs);
  }

  #tagBytes({ length }: MacOptions): number {
    const [least, usual, most] = TAG_BYTES[this.#kind];
    if (length === undefined) return usual;
    if (Number.isInteger(length) && length >= least && length <= most) return length;
    const range = least === most ? least : `${least} to ${most}`;
    throw new KeymootError("INVALID_INPUT", `a tag under a key of kind ${this.#kind} has ${range} bytes`);
  }
}
