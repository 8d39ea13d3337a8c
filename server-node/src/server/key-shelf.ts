import { KeymootError } from "@keymoot/sdk";
import { messageOf, type Result, type wasm } from "@keymoot/sdk/internal";
import type { KeyEpoch } from "../store/database.ts";
import type { Context } from "./context.ts";
import { KeyIndex, type Shelved, type Version } from "./key-index.ts";

/**
 * This server's keys: each attempt, its encrypted share, and its certificate. The store decides every
 * conflict, since replicas share it.
 *
 * A share is dropped only on a certificate for a higher epoch of the same key, or an order to destroy it.
 * An attempt that seemed to fail may have a certificate that one server is holding back.
 */
export class KeyShelf {
  readonly #context: Context;
  readonly #index: KeyIndex;

  private constructor(context: Context) {
    this.#context = context;
    this.#index = new KeyIndex(context);
  }

  /** Opens every share, and finishes any deletion that a crash interrupted. */
  static async load(context: Context): Promise<KeyShelf> {
    const shelf = new KeyShelf(context);
    await shelf.reload();
    for (const name of new Set(shelf.#index.epochsOf().map((key) => key.name)))
      await shelf.#sweep(name).catch((error: unknown) => context.log.error({ key: name }, messageOf(error)));
    return shelf;
  }

  /** Reads every key from the store again. */
  reload(): Promise<void> {
    return this.#index.reload();
  }

  list(name?: string): Result<"keys"> {
    const epochs = this.#index.epochsOf(name);
    return {
      certificates: epochs.flatMap(({ certificate, info }) => (info && certificate) ?? []),
      epoch: epochs.reduce((highest, { epoch }) => Math.max(highest, epoch), 0),
      damaged: epochs.flatMap((key) =>
        key.info && !isUsable(key) && this.#index.stateOf(key).state !== "destroyed"
          ? key.info.fingerprint
          : [],
      ),
      states: this.#index.ordersOf(name),
    };
  }

  /** As `list`, with what other replicas have done, unless the store is failing. */
  async report(name?: string): Promise<Result<"keys">> {
    await this.#index.tryReload(this.#awaited().length > 0 ? undefined : name);
    return { ...this.list(name), partial: this.#awaited().length > 0 };
  }

  /** The encrypted share that a request is for. */
  async shareFor({ key, epoch, kind }: Pick<wasm.Access, "key" | "epoch" | "kind">): Promise<Uint8Array> {
    const [{ name }, wanted] = [key, { ...key, epoch }];
    await (this.#index.find(wanted)?.info ? this.#index.freshen(name) : this.#index.tryReload(name));
    const { state } = this.#index.stateOf(key);
    if (state !== "active") throw new KeymootError("DENIED", `${describe(key)} is ${state}`);
    const shelved = this.#index.find(wanted);
    if (!shelved?.fingerprint && !shelved?.info && this.#awaited().includes(key.fingerprint))
      throw new KeymootError("UNAVAILABLE", `it has not been given a share of key ${name} yet`);
    if (shelved?.info?.fingerprint !== key.fingerprint) throw noShare(wanted);
    if (shelved.info.kind !== kind) {
      throw new KeymootError(
        "WRONG_KEY_KIND",
        `key ${name} is of kind ${shelved.info.kind}, which does not offer this operation`,
      );
    }
    if (!isUsable(shelved)) throw new KeymootError("UNAVAILABLE", `its share of key ${name} is damaged`);
    return shelved.share;
  }

  /** Uses up an epoch, durably, so that no order to generate a key can be run twice. */
  async beginGeneration(order: wasm.KeyOrder): Promise<void> {
    const { name, version, kind } = order;
    await this.#index.reload(name);
    const certified = this.#index.epochsOf(name).flatMap(({ info }) => info ?? []);
    if (certified.some((info) => info.version >= version)) {
      const key = version === 1 ? `a key named ${name}` : describe(order);
      throw new KeymootError("CONFLICT", `${key} exists already`);
    }
    if (certified.some((info) => info.kind !== kind))
      throw new KeymootError("CONFLICT", `key ${name} is of another kind`);
    await this.#beginAttempt(order);
  }

  /** The same for a refresh. It gives the encrypted share to deal from, if this server has one. */
  async beginRefresh(order: wasm.RefreshOrder): Promise<Uint8Array | undefined> {
    const { name, fingerprint, from } = order;
    await this.#index.reload(name);
    if (
      this.#index.epochsOf(name).some(({ info, epoch }) => info?.fingerprint === fingerprint && epoch > from)
    )
      throw new KeymootError(
        "CONFLICT",
        `${describe(order)} has been refreshed since this order was drafted`,
      );
    await this.#beginAttempt(order);
    return this.#index.find({ ...order, epoch: from })?.share;
  }

  async saveShare({ name, version, epoch }: KeyEpoch, share: Uint8Array): Promise<void> {
    await this.#context.store.saveShare({ name, version, epoch }, share);
    await this.#index.reload(name);
    await this.#sweep(name);
    // Signing says that the share is safe, and a certificate has the old ones deleted.
    if (!this.#index.find({ name, version, epoch })?.fingerprint) throw noShare({ name, version, epoch });
  }

  /** Takes a certificate from anyone, and from then on serves its key in that epoch and no earlier one. */
  async certify(certificate: Uint8Array): Promise<void> {
    const info = this.#context.core.verifyCertificate(certificate);
    await this.#index.reload(info.name);
    const shelved = this.#index.find(info);
    if (!shelved?.info) {
      // Of a destroyed key, every server keeps the certificate alone.
      if (this.#index.stateOf(info).state === "destroyed") await this.#context.store.addAttempt(info);
      else if (shelved?.fingerprint !== info.fingerprint) throw noShare(info);
      await this.#context.store.saveCertificate(info, new Uint8Array(certificate));
      await this.#index.reload(info.name);
    }
    await this.#sweep(info.name);
  }

  /** Carries out an order whose signatures have been checked. `record` runs first, unless it changes nothing. */
  async setState(change: wasm.StateOrder, order: wasm.Order, record: () => Promise<unknown>): Promise<void> {
    const { name, version, number, state } = change;
    await this.#index.reload(name);
    const now = this.#index.stateOf(change);
    const isDone =
      now.state === "destroyed" ? state !== "active" : now.number === number && now.state === state;
    if (!isDone) {
      if (now.state === "destroyed") throw destroyed(change);
      if (number <= now.number)
        throw new KeymootError("CONFLICT", `the state of ${describe(change)} has changed since this order`);
      // A server that joined later has nothing of it to retire.
      const wasHere = this.#index.epochsOf(name).some((key) => key.version === version);
      if (state === "destroyed" && now.state !== "retired" && wasHere)
        throw new KeymootError("CONFLICT", `${describe(change)} must be retired before it is destroyed`);
      await record();
      await this.#context.store.addKeyState({ name, version, number, signed: JSON.stringify(order) });
      await this.#index.reload(name);
    }
    await this.#sweep(name);
  }

  async #beginAttempt({ name, version, epoch }: KeyEpoch): Promise<void> {
    if (this.#index.stateOf({ name, version }).state === "destroyed") throw destroyed({ name, version });
    const isSpent = this.#index.epochsOf(name).some((key) => key.version === version && key.epoch >= epoch);
    if (isSpent || !(await this.#context.store.addAttempt({ name, version, epoch })))
      throw new KeymootError("CONFLICT", "this order has been tried already: draft a new one");
  }

  /** The fingerprints of the keys from before the last change of servers for which it has no certificate. */
  #awaited(): string[] {
    const named = this.#context.cluster.former?.at(-1)?.keys;
    if (!named) return [];
    const held = new Set(this.#index.epochsOf().map(({ info }) => info?.fingerprint));
    return named.filter((fingerprint) => !held.has(fingerprint));
  }

  /** The one place where shares are deleted. */
  async #sweep(name: string): Promise<void> {
    const { store } = this.#context;
    const epochs = this.#index.epochsOf(name);
    const superseded = epochs.filter(({ info, epoch, fingerprint = info?.fingerprint }) =>
      epochs.some((later) => later.info && later.info.fingerprint === fingerprint && later.epoch > epoch),
    );
    const condemned = epochs.filter((key) => key.share && this.#index.stateOf(key).state === "destroyed");
    for (const { version, epoch } of superseded) await store.dropEpoch({ name, version, epoch });
    for (const { version, epoch } of condemned) await store.dropShare({ name, version, epoch });
    if (superseded.length + condemned.length > 0) await this.#index.reload(name);
  }
}

function isUsable(key: Shelved): key is Shelved & { share: Uint8Array } {
  return key.share !== undefined && key.fingerprint === key.info?.fingerprint;
}

function describe({ name, version }: Version): string {
  return `version ${version} of key ${name}`;
}

function destroyed(key: Version): KeymootError {
  return new KeymootError("CONFLICT", `${describe(key)} is destroyed`);
}

function noShare({ name, version, epoch }: KeyEpoch): KeymootError {
  return new KeymootError(
    "UNKNOWN_KEY",
    `there is no share of key ${name}, version ${version}, epoch ${epoch}`,
  );
}
