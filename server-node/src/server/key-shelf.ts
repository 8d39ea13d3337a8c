import { KeymootError } from "@keymoot/sdk";
import { messageOf, type Result, type wasm } from "@keymoot/sdk/internal";
import type { KeyEpoch } from "../store/database.ts";
import type { StoredKey } from "../store/keys.ts";
import type { Context } from "./context.ts";

interface Shelved extends StoredKey {
  /** From the certificate, once there is one. */
  info?: wasm.KeyInfo;
}

/**
 * This server's keys: each attempt, its encrypted share, and its certificate.
 *
 * No share is ever dropped here. An attempt that seemed to fail may have a certificate that one
 * server is holding back, and whatever is certified must stay usable.
 */
export class KeyShelf {
  readonly #context: Context;
  readonly #byName = new Map<string, Shelved[]>();

  private constructor(context: Context) {
    this.#context = context;
  }

  static async load(context: Context): Promise<KeyShelf> {
    const shelf = new KeyShelf(context);
    for (const stored of await context.store.loadKeys()) {
      try {
        shelf.#add({
          ...stored,
          info: stored.certificate && context.core.verifyCertificate(stored.certificate),
        });
      } catch (error) {
        context.log.error({ key: stored.name }, messageOf(error));
        shelf.#add({ ...stored, certificate: undefined });
      }
    }
    return shelf;
  }

  list(name?: string): Result<"keys"> {
    const keys = name === undefined ? [...this.#byName.values()].flat() : (this.#byName.get(name) ?? []);
    return {
      certificates: keys.flatMap(({ certificate }) => certificate ?? []),
      epoch: keys.reduce((highest, { epoch }) => Math.max(highest, epoch), 0),
    };
  }

  /** The encrypted share that a request is for. */
  shareFor({ key, epoch, kind }: wasm.Access): Uint8Array {
    const { info, share } = this.#find({ ...key, epoch }) ?? {};
    if (!share || info?.fingerprint !== key.fingerprint) throw noShare({ ...key, epoch });
    if (info.kind !== kind) {
      throw new KeymootError(
        "WRONG_KEY_KIND",
        `key ${key.name} is of kind ${info.kind}, which does not offer this operation`,
      );
    }
    return share;
  }

  /** Uses up an epoch, durably, so that no order can be run twice. */
  async beginAttempt({ name, version, epoch }: KeyEpoch): Promise<void> {
    const { certificates, epoch: highest } = this.list(name);
    if (certificates.length > 0) throw new KeymootError("CONFLICT", `a key named ${name} exists already`);
    if (epoch <= highest)
      throw new KeymootError(
        "CONFLICT",
        "this order has been tried already: create the key again for a new one",
      );
    this.#add({ name, version, epoch, share: undefined, certificate: undefined });
    await this.#context.store.addAttempt({ name, version, epoch });
  }

  async saveShare({ name, version, epoch }: KeyEpoch, share: Uint8Array): Promise<void> {
    await this.#context.store.saveShare({ name, version, epoch }, share);
    Object.assign(this.#find({ name, version, epoch }) ?? {}, { share });
  }

  /** Takes a certificate from anyone, and from then on serves its key. */
  async certify(certificate: Uint8Array): Promise<void> {
    const info = this.#context.core.verifyCertificate(certificate);
    const shelved = this.#find(info);
    if (!shelved?.share) throw noShare(info);
    if (shelved.info) return;
    const own = new Uint8Array(certificate);
    await this.#context.store.saveCertificate(info, own);
    Object.assign(shelved, { certificate: own, info });
  }

  #add(key: Shelved): void {
    this.#byName.set(key.name, [...(this.#byName.get(key.name) ?? []), key]);
  }

  #find({ name, version, epoch }: KeyEpoch): Shelved | undefined {
    return this.#byName.get(name)?.find((key) => key.version === version && key.epoch === epoch);
  }
}

function noShare({ name, version, epoch }: KeyEpoch): KeymootError {
  return new KeymootError(
    "UNKNOWN_KEY",
    `there is no share of key ${name}, version ${version}, epoch ${epoch}`,
  );
}
