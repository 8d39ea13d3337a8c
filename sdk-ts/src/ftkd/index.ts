import { envelopeAddressee } from "../../wasm/keymoot.js";
import type { Bytes } from "../bytes.ts";
import type { Client, RequestOptions } from "../client.ts";
import { inChunks, type ManyOptions, toList, type VersionOptions } from "../many.ts";
import {
  type AssociatedOptions,
  bytesOfItem,
  type Item,
  MAX_VALUE_BYTES,
  type Opened,
  openByKey,
  packItems,
  toItems,
  toOpened,
} from "../values.ts";
import { Domain, KEY_MS, KEYS_A_CHUNK, toInputs } from "./domain.ts";
import { Table } from "./table.ts";

const CHUNK = { size: KEYS_A_CHUNK, bytesOf: bytesOfItem };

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
    const [client, { keyVersion, signal, reason }] = [this.#client, options];
    toInputs([recipient]);
    const items = toItems(toList(messages, "message", MAX_VALUE_BYTES), options);
    const [{ certificate }, writer] = await Promise.all([
      client.keys.find(this.#name, "atse", { version: keyVersion, signal }),
      client.principal(signal),
    ]);
    return inChunks(client, items, { ...options, ...CHUNK }, (chunk) => {
      const costMs = { client: KEY_MS * items.length, server: 3 + KEY_MS * chunk.length };
      return client.exchange(
        "writeToIdentity",
        [certificate, client.quorum.likely(), recipient, writer, ...packItems(chunk)],
        { signal, reason, certificate, costMs },
      );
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
    const items = toItems(toList(ciphertexts, "ciphertext", Number.POSITIVE_INFINITY), options);
    const open = (key: Uint8Array, group: Item[], onProgress: ManyOptions["onProgress"]) =>
      inChunks(client, group, { ...CHUNK, onProgress }, (chunk) => {
        options.signal?.throwIfAborted();
        return client.engine.run(KEY_MS * items.length, async (tasks) =>
          tasks.openWithIdentityKey(key, ...packItems(chunk)),
        );
      });
    if (options.identityKey)
      return (await open(options.identityKey, items, options.onProgress)).map(toOpened);

    return client.keys.withVersions(this.#name, "atse", options.signal, (versions) => {
      const fingerprints = versions.map(({ info }) => info.fingerprint);
      const keyOf = (ciphertext: Uint8Array): Uint8Array =>
        versions[envelopeAddressee("atse", ciphertext, fingerprints)]?.certificate as Uint8Array;
      return openByKey(items, keyOf, options, async (certificate, group, onProgress) =>
        open(await this.#identityKey(certificate, options), group, onProgress),
      );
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
    });
  }
}
