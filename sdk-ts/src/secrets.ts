import type { Bytes } from "./bytes.ts";
import type { Client, RequestOptions } from "./client.ts";
import { exchangeAll, type ManyOptions, toBinaryList, toList, type VersionOptions } from "./many.ts";
import {
  type AssociatedOptions,
  allOpened,
  bytesOfItem,
  envelopeRouter,
  MAX_VALUE_BYTES,
  type Opened,
  type OpenOptions,
  openEach,
  packItems,
  toItems,
  toOpened,
} from "./values.ts";

const VALUES = { size: 512, bytesOf: bytesOfItem, itemMs: { client: 0.1, server: 0.1 } };

/** What a call about one value accepts. */
export interface ValueOptions extends RequestOptions {
  /** Not secret and not stored, but needed, the same, to unwrap: where the value belongs, such as a row's id. */
  associatedData?: Bytes;
}

/**
 * Encrypts single values with DiSE, at one request each way. The servers see no value.
 * Whoever may unwrap with a key can also wrap with it.
 *
 * ```ts
 * const secrets = kms.secrets("tokens");
 * const wrapped = await secrets.wrap(token, { associatedData: userId });
 * await secrets.unwrap(wrapped, { associatedData: userId });
 * ```
 */
export class SecretsKey {
  readonly #client: Client;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async wrap(value: Bytes, options?: ValueOptions & VersionOptions): Promise<Uint8Array> {
    return (await this.wrapMany([value], options))[0] as Uint8Array;
  }

  async unwrap(ciphertext: Uint8Array, options?: ValueOptions): Promise<Uint8Array> {
    return (await this.unwrapMany([ciphertext], options))[0] as Uint8Array;
  }

  /** For envelope encryption: use `key` with a cipher of your own, store `wrapped`, and `unwrap` it to read. */
  async generateDataKey(
    options?: ValueOptions & VersionOptions,
  ): Promise<{ key: Uint8Array; wrapped: Uint8Array }> {
    const key = crypto.getRandomValues(new Uint8Array(32));
    return { key, wrapped: await this.wrap(key, options) };
  }

  async wrapMany(
    values: Iterable<Bytes>,
    options: ManyOptions & AssociatedOptions & VersionOptions = {},
  ): Promise<Uint8Array[]> {
    const [client, { keyVersion, signal }] = [this.#client, options];
    const items = toItems(toList(values, "value", MAX_VALUE_BYTES), options);
    const [{ certificate }, writer] = await Promise.all([
      client.keys.find(this.#name, "secrets", { version: keyVersion, signal }),
      client.principal(signal),
    ]);
    return exchangeAll(client, certificate, items, options, {
      ...VALUES,
      method: "wrapSecrets",
      args: (chunk) => [writer, ...packItems(chunk)],
      results: (ciphertexts: Uint8Array[]) => ciphertexts,
    });
  }

  /** The values. If any ciphertext does not open, the error says which. */
  async unwrapMany(
    ciphertexts: Iterable<Uint8Array>,
    options?: ManyOptions & AssociatedOptions,
  ): Promise<Uint8Array[]> {
    return allOpened(await this.#unwrap(ciphertexts, { ...options, allOrNone: "ciphertext" }));
  }

  /** Each value, or its own error. */
  async unwrapEach(
    ciphertexts: Iterable<Uint8Array>,
    options: ManyOptions & AssociatedOptions = {},
  ): Promise<Opened[]> {
    return this.#unwrap(ciphertexts, options);
  }

  #unwrap(ciphertexts: Iterable<Uint8Array>, options: OpenOptions & AssociatedOptions): Promise<Opened[]> {
    const items = toItems(toBinaryList(ciphertexts, "ciphertext"), options);
    return openEach(this.#client, items, options, {
      name: this.#name,
      kind: "secrets",
      router: envelopeRouter("secrets"),
      open: (certificate, group, options) =>
        exchangeAll(this.#client, certificate, group, options, {
          ...VALUES,
          method: "unwrapSecrets",
          args: packItems,
          results: toOpened<Uint8Array>,
        }),
    });
  }
}
