import { type Bytes, toBinary } from "../bytes.ts";
import type { Client, RequestOptions } from "../client.ts";
import {
  exchangeAll,
  inChunks,
  type ManyOptions,
  toBinaryList,
  toList,
  type VersionOptions,
} from "../many.ts";
import {
  type AssociatedOptions,
  bytesOfItem,
  envelopeRouter,
  type Item,
  MAX_VALUE_BYTES,
  type Opened,
  openEach,
  packItems,
  toItems,
  toOpened,
} from "../values.ts";
import { Domain, KEYS, toInputs } from "./domain.ts";
import { Table } from "./table.ts";

const MESSAGES = { ...KEYS, bytesOf: bytesOfItem };

/** What a key of kind `atse` offers besides files: derived keys, tables, and messages to an identity. */
export class FtkdKey {
  readonly #client: Client;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, name: string) {
    this.#client = client;
    this.#name = name;
  }

  /** No key of one domain is of any use in another. */
  domain(name: string): Domain {
    return new Domain(this.#client, this.#name, name);
  }

  /** The domain `name`, with rows on the left and columns on the right. */
  table(name: string): Table {
    return new Table(this.domain(name));
  }

  /** Encrypts messages that only the principal named `recipient` can read, and that this writer cannot. */
  async encryptTo(
    recipient: string,
    messages: Iterable<Bytes>,
    options: ManyOptions & AssociatedOptions & VersionOptions = {},
  ): Promise<Uint8Array[]> {
    const [client, { keyVersion, signal }] = [this.#client, options];
    toInputs([recipient]);
    const items = toItems(toList(messages, "message", MAX_VALUE_BYTES), options);
    const [{ certificate }, writer] = await Promise.all([
      client.keys.find(this.#name, "atse", { version: keyVersion, signal }),
      client.principal(signal),
    ]);
    return exchangeAll(client, certificate, items, options, {
      ...MESSAGES,
      method: "writeToIdentity",
      args: (chunk) => [recipient, writer, ...packItems(chunk)],
      results: (ciphertexts: Uint8Array[]) => ciphertexts,
    });
  }

  /** The secret that reads every message to this client's principal under one version of the key. */
  async identityKey(options: RequestOptions & VersionOptions = {}): Promise<Uint8Array> {
    const { certificate } = await this.#client.keys.find(this.#name, "atse", {
      version: options.keyVersion,
      signal: options.signal,
    });
    return this.#identityKey(certificate, options);
  }

  /**
   * Each message to this client's principal, or its own error. It takes one request, however many there
   * are, and none if given `identityKey`.
   */
  async decryptInbox(
    ciphertexts: Iterable<Uint8Array>,
    options: ManyOptions & AssociatedOptions & { identityKey?: Uint8Array } = {},
  ): Promise<Opened[]> {
    const client = this.#client;
    const items = toItems(toBinaryList(ciphertexts, "ciphertext"), options);
    const open = (key: Uint8Array, group: Item[], { signal, onProgress }: ManyOptions): Promise<Opened[]> =>
      inChunks(client, group, { ...MESSAGES, onProgress }, (chunk) => {
        signal?.throwIfAborted();
        return client.engine.run(KEYS.itemMs.client * items.length, async (tasks) =>
          toOpened(await tasks.openWithIdentityKey(key, ...packItems(chunk))),
        );
      });
    if (options.identityKey !== undefined)
      return open(
        toBinary(options.identityKey, () => "`identityKey`"),
        items,
        options,
      );

    return openEach(client, items, options, {
      name: this.#name,
      kind: "atse",
      router: envelopeRouter("atse"),
      open: async (certificate, group, options) =>
        open(await this.#identityKey(certificate, options), group, options),
    });
  }

  async #identityKey(certificate: Uint8Array, { signal, reason }: RequestOptions): Promise<Uint8Array> {
    const client = this.#client;
    const identity = await client.principal(signal);
    return client.exchange("readAsIdentity", [certificate, client.quorum.likely(), identity], {
      signal,
      reason,
      certificate,
      costMs: { client: 5, server: 3 },
    }) as Promise<Uint8Array>;
  }
}
