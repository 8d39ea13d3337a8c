import type { ClusterDescription, KeyInfo, Kind } from "../wasm/keymoot.js";
import type { Client } from "./client.ts";
import { hasCode, KeymootError } from "./errors.ts";
import { unlessAborted } from "./net/abort.ts";
import type { Link } from "./net/link.ts";

/** How long a client goes on with what it last heard about a key. */
const FRESH_MS = 30_000;

export interface CertifiedKey {
  info: KeyInfo;
  certificate: Uint8Array;
}

/** What one server holds. */
export interface KeyReport {
  keys: CertifiedKey[];
  /** It has not been given every key yet. */
  partial?: boolean;
}

export interface KeyLookup {
  /** By default, the latest. */
  version?: number;
  signal?: AbortSignal;
}

/** Finds keys' public data. It believes certificates, not servers. */
export class KeyDirectory {
  readonly #client: Client;
  readonly #known = new Map<string, { keys: CertifiedKey[]; at: number }>();
  readonly #lookups = new Map<string, Promise<CertifiedKey[]>>();

  constructor(client: Client) {
    this.#client = client;
  }

  async find(
    name: string,
    kind: Kind | undefined,
    { version, signal }: KeyLookup = {},
  ): Promise<CertifiedKey> {
    signal?.throwIfAborted();
    checkKeyName(name);
    const pick = (keys: CertifiedKey[]): CertifiedKey | undefined =>
      keys.findLast(({ info }) => version === undefined || info.version === version);
    const known = this.#known.get(name);
    let key = known && performance.now() - known.at < FRESH_MS ? pick(known.keys) : undefined;
    // A lookup that was under way already may be older than the key, so only a later one can rule it out.
    if (!key && this.#lookups.has(name)) key = pick(await this.#lookUp(name, signal));
    key ??= pick(await this.#lookUp(name, signal));
    if (!key) throw unknownKey(name, version);
    if (kind && key.info.kind !== kind) {
      throw new KeymootError(
        "WRONG_KEY_KIND",
        `key ${name} is of kind ${key.info.kind}, and this needs ${kind}`,
      );
    }
    return key;
  }

  /**
   * Opens ciphertexts with every version of a key, oldest first. If some do not open and the key has been
   * rotated since this client last heard, it tries again.
   */
  async withVersions<T>(
    name: string,
    kind: Kind,
    signal: AbortSignal | undefined,
    open: (versions: CertifiedKey[]) => Promise<T[]>,
  ): Promise<T[]> {
    const ofKind = (keys: CertifiedKey[] = []) => keys.filter(({ info }) => info.kind === kind);
    await this.find(name, kind, { signal });
    const versions = ofKind(this.#known.get(name)?.keys);
    const outcomes = open(versions);
    const failed = await outcomes.then(
      (all) => all.some((outcome) => outcome instanceof KeymootError),
      (error: unknown) => hasCode(error, "DAMAGED_DATA", "WRONG_CLUSTER", "INVALID_INPUT"),
    );
    if (!failed) return outcomes;
    const latest = ofKind(await this.reload(name, signal).catch(() => versions));
    return latest.length > versions.length ? open(latest) : outcomes;
  }

  /** A certificate's key, in the latest epoch that this client has heard of. It asks no server. */
  current(certificate: Uint8Array): CertifiedKey {
    const info = this.#client.core.verifyCertificate(certificate);
    const isLater = (key: CertifiedKey): boolean =>
      key.info.fingerprint === info.fingerprint && key.info.epoch > info.epoch;
    return this.#known.get(info.name)?.keys.find(isLater) ?? { info, certificate };
  }

  /** Every version of a key, by a lookup that began after this call. */
  async reload(name: string, signal?: AbortSignal): Promise<CertifiedKey[]> {
    await unlessAborted(Promise.allSettled([this.#lookups.get(name)]), signal);
    return this.#lookUp(name, signal);
  }

  /** Takes note of a version or an epoch that this client has just had made. */
  learn(key: CertifiedKey): void {
    const known = this.#known.get(key.info.name);
    if (known) known.keys = keysIn([known, { keys: [key] }]);
  }

  /** What `t` servers hold between them, by name and then oldest first. An honest one hides nothing. */
  async list(name?: string, signal?: AbortSignal): Promise<CertifiedKey[]> {
    const { quorum } = this.#client;
    const outcome = await Promise.allSettled([this.#gather(name, signal)]);
    if (quorum !== this.#client.quorum) return this.list(name, signal);
    if (outcome[0].status === "rejected") throw outcome[0].reason;
    return outcome[0].value;
  }

  /** One server's keys. A certificate that does not hold may be signed by servers that joined since. */
  async #ask(link: Link, name: string | undefined, signal: AbortSignal): Promise<KeyReport> {
    const { certificates, partial } = await link.call("keys", { name }, { signal });
    try {
      return { keys: this.verify(certificates), partial };
    } catch {
      await Promise.allSettled([this.#client.follow(link, signal)]);
      return { keys: this.verify(certificates), partial };
    }
  }

  async #gather(name: string | undefined, signal?: AbortSignal): Promise<CertifiedKey[]> {
    const { cluster, quorum } = this.#client;
    const reports: KeyReport[] = [];
    await quorum.gather({
      ask: (link, signal) => this.#ask(link, name, signal),
      judge: (_, report) => {
        reports.push(report);
        return { faults: [], missing: reportsMissing(cluster, reports) };
      },
      costMs: 0,
      signal,
    });
    return keysIn(reports).filter(({ info }) => name === undefined || info.name === name);
  }

  /** Checks the certificates that one server sent. */
  verify(certificates: Uint8Array[]): CertifiedKey[] {
    try {
      return certificates.map((bytes) => ({
        info: this.#client.core.verifyCertificate(bytes),
        certificate: bytes.slice(),
      }));
    } catch (cause) {
      if (hasCode(cause, "UNSUPPORTED_VERSION")) throw cause;
      throw new KeymootError("PEER_MISBEHAVED", "sent a certificate that does not hold", { cause });
    }
  }

  /** Calls share a lookup, so one call's signal ends only its own wait. */
  #lookUp(name: string, signal?: AbortSignal): Promise<CertifiedKey[]> {
    const lookup = this.#lookups.get(name) ?? this.#fetch(name).finally(() => this.#lookups.delete(name));
    this.#lookups.set(name, lookup);
    return unlessAborted(lookup, signal);
  }

  async #fetch(name: string): Promise<CertifiedKey[]> {
    const keys = await this.list(name);
    if (keys.length > 0) this.#known.set(name, { keys, at: performance.now() });
    return keys;
  }
}

/**
 * How many more servers must report before a key that none has shown can be ruled out. Those that have just
 * joined know nothing of the keys that have not been moved, so enough of the others must be among them.
 */
export function reportsMissing(
  { threshold, servers, former = [] }: ClusterDescription,
  reports: KeyReport[],
): number {
  const whole = reports.filter(({ partial }) => !partial).length;
  const lowest = Math.min(threshold, ...former.map((roster) => roster.threshold));
  return Math.min(Math.max(threshold - reports.length, lowest - whole, 0), servers.length - reports.length);
}

/** Each key in the latest of its epochs, by name and then oldest first. */
export function keysIn(reports: Iterable<KeyReport>): CertifiedKey[] {
  const sorted = [...reports]
    .flatMap(({ keys }) => keys)
    .sort(
      ({ info: a }, { info: b }) =>
        a.name.localeCompare(b.name, "en") || a.version - b.version || a.epoch - b.epoch,
    );
  const latest = new Map(sorted.map((key) => [key.info.fingerprint, key]));
  return sorted.filter((key) => latest.get(key.info.fingerprint) === key);
}

/** To the servers, no name means every key, and the last of them would be used. */
export function checkKeyName(name: unknown): void {
  if (typeof name !== "string") throw new KeymootError("INVALID_INPUT", "a key's name is a string");
}

export function unknownKey(name: string, version?: number): KeymootError {
  if (version !== undefined && !Number.isInteger(version))
    return new KeymootError("INVALID_INPUT", "a key's version is a whole number, not text or null");
  const which = version === undefined ? "" : `version ${version} of a `;
  return new KeymootError("UNKNOWN_KEY", `the cluster has no ${which}key named ${JSON.stringify(name)}`);
}
