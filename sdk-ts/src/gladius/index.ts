import type { GladiusDecryptor } from "../../wasm/joint-client.js";
import { type Bytes, concat } from "../bytes.ts";
import type { Client, RequestOptions } from "../client.ts";
import { hasCode, KeymootError } from "../errors.ts";
import { fetchAttachment } from "../joint/attachment.ts";
import { compute } from "../joint/compute.ts";
import { loadJointModule } from "../joint/module.ts";
import { inChunks, type ManyOptions, toBinaryList, type VersionOptions } from "../many.ts";
import type { Source } from "../records/source.ts";
import {
  type AssociatedOptions,
  allOpened,
  type Opened,
  openEach,
  toAssociated,
  toItems,
} from "../values.ts";
import type { GladiusAddress } from "./inspect.ts";
import { piecesOf } from "./pieces.ts";
import { type GladiusOptions, GladiusPublicKey } from "./public-key.ts";
import { plaintextOf, type Reader, readerOf, survey } from "./reading.ts";

/** The most ciphertexts in a request. They share its rounds. */
const REQUEST_SIZE = 16;
const CIPHERTEXT_MS = 300;

const REJECTED =
  "the servers rejected the ciphertext: it is damaged, its owner or labels were changed, or it was made with other associated data";

/** Each client's public keys, by fingerprint. */
const fetched = new WeakMap<Client, Map<string, GladiusPublicKey>>();

export interface GladiusReadOptions extends RequestOptions {
  /** Refuses a ciphertext that has another owner. A service that decrypts for its users should say whose. */
  owner?: string;
  /** Refuses a ciphertext that lacks any of these. */
  labels?: Record<string, string>;
}

/**
 * Post-quantum public-key encryption. Anyone encrypts offline, and `2t - 1` servers decrypt together.
 *
 * ```ts
 * const inbox = kms.gladius("inbox");
 * const ciphertext = await inbox.encrypt("a tip", { owner: "newsdesk", labels: { topic: "tax" } });
 * const [tip] = await inbox.decrypt([ciphertext]);
 * ```
 */
export class GladiusKey {
  readonly #client: Client;
  readonly #name: string;

  /** @internal */
  constructor(client: Client, name: string) {
    this.#client = client;
    this.#name = name;
  }

  /** Fetches the public key, and checks it against the key's certificate. */
  async publicKey({
    keyVersion,
    signal,
  }: VersionOptions & { signal?: AbortSignal } = {}): Promise<GladiusPublicKey> {
    const client = this.#client;
    const { info, certificate } = await client.keys.find(this.#name, "gladius", {
      version: keyVersion,
      signal,
    });
    const known = fetched.get(client) ?? new Map<string, GladiusPublicKey>();
    fetched.set(client, known);
    let key = known.get(info.fingerprint);
    if (!key) {
      const { exportGladiusKey, GladiusWriter } = await loadJointModule();
      const bytes = await fetchAttachment(client, { certificate, signal }, (attachment) =>
        exportGladiusKey(info.publicKey, attachment),
      );
      key = new GladiusPublicKey(new GladiusWriter(bytes), bytes);
      known.set(info.fingerprint, key);
    }
    return key;
  }

  /** Looks up the public key, and encrypts to it. */
  async encrypt(
    message: Bytes,
    options: GladiusOptions & VersionOptions & { signal?: AbortSignal } = {},
  ): Promise<Uint8Array> {
    return (await this.publicKey(options)).encrypt(message, options);
  }

  /** The plaintexts. If any ciphertext does not open, the error says which. */
  async decrypt(
    ciphertexts: Iterable<Uint8Array>,
    options?: GladiusReadOptions & ManyOptions & AssociatedOptions,
  ): Promise<Uint8Array[]> {
    return allOpened(await this.decryptEach(ciphertexts, options));
  }

  /** Each plaintext or its own error, such as `DAMAGED_DATA`, or `DENIED` for its owner or labels. */
  async decryptEach(
    ciphertexts: Iterable<Uint8Array>,
    options: GladiusReadOptions & ManyOptions & AssociatedOptions = {},
  ): Promise<Opened[]> {
    const items = toItems(toBinaryList(ciphertexts, "ciphertext"), options);
    const readers = items.map(
      ({ bytes }) =>
        () =>
          piecesOf(bytes, options.signal),
    );
    const surveys: Opened[] = [];
    for (const [index, { associated }] of items.entries())
      surveys.push(await survey(readers[index] as Reader, associated).catch(ownError));

    const outcomes: Opened[] = [];
    for (const [index, decryptor] of (await this.#decapsulate(surveys, options)).entries()) {
      if (decryptor instanceof KeymootError) outcomes.push(decryptor);
      else outcomes.push(await whole(plaintextOf(readers[index] as Reader, decryptor)).catch(ownError));
    }
    return outcomes;
  }

  /**
   * The plaintext of one ciphertext of any length, in pieces. The source is read twice, and nothing is
   * yielded until the servers have accepted all of it.
   */
  async *decryptStream(
    source: Source,
    options: GladiusReadOptions & { associatedData?: Bytes } = {},
  ): AsyncGenerator<Uint8Array> {
    const read = await readerOf(source, options.signal);
    const surveyed = await survey(read, toAssociated(options.associatedData));
    const [decryptor] = allOpened(await this.#decapsulate([surveyed], options));
    yield* plaintextOf(read, decryptor as GladiusDecryptor);
  }

  /** Ciphertexts go together if they are for one version of the key and have one address. */
  async #decapsulate(
    surveys: Opened[],
    options: GladiusReadOptions & ManyOptions,
  ): Promise<Opened<GladiusDecryptor>[]> {
    const { gladiusAddress, gladiusAddressee } = await loadJointModule();
    return openEach(this.#client, surveys, options, {
      name: this.#name,
      kind: "gladius",
      router(versions) {
        const publicKeys = versions.map(({ info }) => info.publicKey);
        return (survey) => {
          if (survey instanceof KeymootError) throw survey;
          const [version, address] = [gladiusAddressee(survey, publicKeys), gladiusAddress(survey)];
          checkAddress(address, options);
          return { version, group: JSON.stringify(address) };
        };
      },
      open: (certificate, group, options) =>
        inChunks(this.#client, group as Uint8Array[], { ...options, size: REQUEST_SIZE }, (chunk) =>
          this.#ask(certificate, chunk, options),
        ),
    });
  }

  async #ask(
    certificate: Uint8Array,
    surveys: Uint8Array[],
    { signal, reason }: RequestOptions,
  ): Promise<Opened<GladiusDecryptor>[]> {
    try {
      const decryptors = await compute<(GladiusDecryptor | undefined)[]>(this.#client, {
        certificate,
        signal,
        reason,
        members: (await loadJointModule()).gladiusMembers,
        costMs: CIPHERTEXT_MS * surveys.length,
        begin: (module, target) => module.decapsulateGladius(target, surveys),
      });
      return decryptors.map((decryptor) => decryptor ?? new KeymootError("DAMAGED_DATA", REJECTED));
    } catch (error) {
      if (!hasCode(error, "DENIED")) throw error;
      return surveys.map(() => error);
    }
  }
}

/** What is wrong with one ciphertext alone. Any other error is thrown on. */
function ownError(error: unknown): KeymootError {
  if (hasCode(error, "DAMAGED_DATA", "UNSUPPORTED_VERSION", "UNEXPECTED_FILE")) return error;
  throw error;
}

function checkAddress(found: GladiusAddress, { owner, labels = {} }: GladiusReadOptions): void {
  if (owner !== undefined && owner !== found.owner)
    throw new KeymootError("UNEXPECTED_FILE", `the ciphertext's owner is not ${JSON.stringify(owner)}`);
  for (const [name, value] of Object.entries(labels)) {
    if (found.labels[name] !== value)
      throw new KeymootError(
        "UNEXPECTED_FILE",
        `the ciphertext lacks the label ${name}=${JSON.stringify(value)}`,
      );
  }
}

async function whole(pieces: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  for await (const piece of pieces) parts.push(piece);
  return concat(parts);
}
