import type { KeyInfo } from "../wasm/keymoot.js";
import { Admin } from "./admin/index.ts";
import { Audit } from "./audit/index.ts";
import { AesKey } from "./circuits/aes.ts";
import { MacKey } from "./circuits/mac.ts";
import { Client } from "./client.ts";
import { FtkdKey } from "./ftkd/index.ts";
import { GladiusKey } from "./gladius/index.ts";
import type { KeyLookup } from "./keys.ts";
import type { ClientOptions } from "./membership.ts";
import { BlsKey } from "./oblivious/bls.ts";
import { ElgamalKey } from "./oblivious/elgamal.ts";
import { OprfKey } from "./oblivious/oprf.ts";
import { RecordsKey } from "./records/index.ts";
import { SecretsKey } from "./secrets.ts";

export interface ConnectOptions extends ClientOptions {
  signal?: AbortSignal;
  /** Returns at once, and reaches the servers only when a call needs them. */
  lazy?: boolean;
}

/**
 * Connects to a cluster, and resolves once `t` servers have accepted this client.
 *
 * ```ts
 * const kms = await connect({ cluster, identity });
 * ```
 */
export async function connect(options: ConnectOptions): Promise<Keymoot> {
  const client = await Client.create(options);
  try {
    if (!options.lazy) await client.principal(options.signal);
  } catch (error) {
    client.close();
    throw error;
  }
  return new Keymoot(client);
}

/** A client of one cluster. It is safe to use from many calls at once. */
export class Keymoot {
  readonly admin: Admin;
  readonly audit: Audit;
  readonly #client: Client;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
    this.admin = new Admin(client);
    this.audit = new Audit(client);
  }

  records(key: string): RecordsKey {
    return new RecordsKey(this.#client, key);
  }

  ftkd(key: string): FtkdKey {
    return new FtkdKey(this.#client, key);
  }

  secrets(key: string): SecretsKey {
    return new SecretsKey(this.#client, key);
  }

  oprf(key: string): OprfKey {
    return new OprfKey(this.#client, key);
  }

  bls(key: string): BlsKey {
    return new BlsKey(this.#client, key);
  }

  elgamal(key: string): ElgamalKey {
    return new ElgamalKey(this.#client, key);
  }

  gladius(key: string): GladiusKey {
    return new GladiusKey(this.#client, key);
  }

  aes(key: string): AesKey {
    return new AesKey(this.#client, key);
  }

  hmac(key: string): MacKey {
    return new MacKey(this.#client, key, "hmac");
  }

  kmac(key: string): MacKey {
    return new MacKey(this.#client, key, "kmac");
  }

  /** The name by which the policy knows this client. */
  principal({ signal }: { signal?: AbortSignal } = {}): Promise<string> {
    return this.#client.principal(signal);
  }

  /** Every version of every key. */
  async keys({ signal }: { signal?: AbortSignal } = {}): Promise<KeyInfo[]> {
    return (await this.#client.keys.list(undefined, signal)).map(({ info }) => info);
  }

  async key(name: string, lookup?: KeyLookup): Promise<KeyInfo> {
    return (await this.#client.keys.find(name, undefined, lookup)).info;
  }

  /** Ends the connections and the worker threads. An idle client does not keep Node running either way. */
  close(): void {
    this.#client.close();
  }
}
