import { type Bytes, concat, toBytes } from "../bytes.ts";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import type { Computation } from "../joint/compute.ts";
import type { ManyOptions } from "../many.ts";
import { MacKey } from "./mac.ts";
import { inRequests } from "./requests.ts";

const BLOCK_BYTES = 16;
const REQUEST_BYTES = 256 * BLOCK_BYTES;
const MAX_DATA_BYTES = 1 << 20;

/** Progress is in bytes. */
export interface CipherOptions extends ManyOptions {
  /** Needed once the key has been rotated, since the wrong version would give wrong bytes and no error. */
  keyVersion?: number;
}

export interface CtrOptions extends CipherOptions {
  /**
   * The first counter block, of 16 bytes. All of it counts up, as in OpenSSL. No block may be used twice
   * under one key, so draw it at random for each message.
   */
  counter: Uint8Array;
}

/**
 * AES under a key that no machine holds. The key's mode decides which calls it takes: `sign` and `verify`
 * for `cmac`, `ctr` for `ctr`, and the other two for `blocks`. The servers see only how much data there is.
 *
 * ```ts
 * const counter = crypto.getRandomValues(new Uint8Array(16));
 * const ciphertext = await kms.aes("cards").ctr(number, { counter });
 * ```
 */
export class AesKey extends MacKey {
  readonly #client: Client;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, name: string) {
    super(client, name, "aes");
    this.#client = client;
    this.#name = name;
  }

  /** Each 16 bytes by themselves, with no padding. Takes the right `block-encrypt`. */
  async encryptBlocks(blocks: Uint8Array, options: CipherOptions = {}): Promise<Uint8Array> {
    return this.#blocks(blocks, false, options);
  }

  /** Takes the right `block-decrypt`. */
  async decryptBlocks(blocks: Uint8Array, options: CipherOptions = {}): Promise<Uint8Array> {
    return this.#blocks(blocks, true, options);
  }

  /** Encrypts or decrypts, which in CTR mode are the same, and detects no change. Takes the right `ctr`. */
  async ctr(data: Bytes, options: CtrOptions): Promise<Uint8Array> {
    if (!(options?.counter instanceof Uint8Array) || options.counter.length !== BLOCK_BYTES)
      throw new KeymootError("INVALID_INPUT", "`counter` is a Uint8Array of 16 bytes");
    const counter = new Uint8Array(options.counter);
    return this.#cipher(
      toBytes(data, () => "the data"),
      options,
      (part, start) => (module, target) => module.counterMode(target, counter, start / BLOCK_BYTES, part),
    );
  }

  #blocks(blocks: Uint8Array, inverse: boolean, options: CipherOptions): Promise<Uint8Array> {
    if (!(blocks instanceof Uint8Array) || blocks.length % BLOCK_BYTES !== 0)
      throw new KeymootError("INVALID_INPUT", "blocks are a Uint8Array whose length is a multiple of 16");
    return this.#cipher(
      blocks,
      options,
      (part) => (module, target) => module.cipherBlocks(target, part, inverse),
    );
  }

  async #cipher(
    given: Uint8Array,
    options: CipherOptions,
    request: (part: Uint8Array, start: number) => Computation["begin"],
  ): Promise<Uint8Array> {
    if (given.length > MAX_DATA_BYTES)
      throw new KeymootError("LIMIT_EXCEEDED", `the data is over the limit of ${MAX_DATA_BYTES} bytes`);
    const [data, { keyVersion: version, signal }] = [new Uint8Array(given), options];
    const key = await this.#client.keys.find(this.#name, "aes", { version, signal });
    if (version === undefined && key.info.version > 1)
      throw new KeymootError(
        "INVALID_INPUT",
        `key ${this.#name} has ${key.info.version} versions: give \`keyVersion\``,
      );
    const ends = Array.from({ length: Math.ceil(data.length / REQUEST_BYTES) }, (_, i) =>
      Math.min(data.length, (i + 1) * REQUEST_BYTES),
    );
    return concat(
      await inRequests(this.#client, key, ends, options, (start, end) =>
        request(data.subarray(start, end), start),
      ),
    );
  }
}
