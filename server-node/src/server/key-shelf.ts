import { KeymootError } from "@keymoot/sdk";
import { messageOf, type Result, type wasm } from "@keymoot/sdk/internal";
import pLimit from "p-limit";
import type { KeyEpoch } from "../store/database.ts";
import type { StoredKey, StoredState } from "../store/keys.ts";
import type { Context } from "./context.ts";

/** How long requests go by what was last read of a key, which another replica may since have retired. */
const FRESH_MS = 1000;
/** How long a request waits for that read. A store that is hung will refuse its audit entry anyway. */
const READ_MS = 500;

interface Shelved extends StoredKey {
  /** From the certificate, once there is one. */
  info?: wasm.KeyInfo;
  /** From the share, if it opens. */
  fingerprint?: string;
  /** What the certificate was checked against. */
  core: wasm.Core;
}

interface State {
  number: number;
  state: wasm.KeyState;
  order?: wasm.Order;
}

/** All that the store holds under one name. */
interface Entry {
  epochs: Shelved[];
  /** By version. */
  states: Map<number, State>;
  readAt: number;
}

type Version = Pick<KeyEpoch, "name" | "version">;

/**
 * This server's keys: each attempt, its encrypted share, and its certificate. The store decides every
 * conflict, since replicas share it.
 *
 * A share is dropped only on a certificate for a higher epoch of the same key, or an order to destroy it.
 * An attempt that seemed to fail may have a certificate that one server is holding back.
 */
export class KeyShelf {
  readonly #context: Context;
  readonly #byName = new Map<string, Entry>();
  readonly #inTurn = pLimit(1);
  readonly #reads = new Map<string, Promise<unknown>>();

  private constructor(context: Context) {
    this.#context = context;
  }

  /** Opens every share, and finishes any deletion that a crash interrupted. */
  static async load(context: Context): Promise<KeyShelf> {
    const shelf = new KeyShelf(context);
    await shelf.reload();
    for (const name of shelf.#byName.keys())
      await shelf.#sweep(name).catch((error: unknown) => context.log.error({ key: name }, messageOf(error)));
    return shelf;
  }

  /** Reads one key, or every key, from the store again. */
  reload(only?: string): Promise<void> {
    return this.#inTurn(async () => {
      const readAt = performance.now();
      const large = [...this.#byName.values()].flatMap(({ epochs }) => epochs.filter(isLarge));
      const known = large.map(({ name, version, epoch }) => ({ name, version, epoch }));
      const { keys, states } = await this.#context.store.loadKeys(only, known);
      for (const key of keys) if (key.share?.length === 0) key.share = this.#find(key)?.share;
      const entries = new Map<string, Entry>();
      const entryOf = (name: string): Entry => {
        const entry: Entry = entries.get(name) ?? { epochs: [], states: new Map(), readAt };
        entries.set(name, entry);
        return entry;
      };
      for (const stored of keys) entryOf(stored.name).epochs.push(this.#examine(stored));
      for (const stored of states) entryOf(stored.name).states.set(stored.version, this.#stateFrom(stored));
      for (const [name, entry] of entries) this.#byName.set(name, entry);
    });
  }

  list(name?: string): Result<"keys"> {
    const entries = name === undefined ? [...this.#byName.values()] : [this.#byName.get(name) ?? []].flat();
    const epochs = entries.flatMap((entry) => entry.epochs);
    return {
      certificates: epochs.flatMap(({ certificate, info }) => (info && certificate) ?? []),
      epoch: epochs.reduce((highest, { epoch }) => Math.max(highest, epoch), 0),
      damaged: epochs.flatMap((key) =>
        key.info && !isUsable(key) && this.#stateOf(key).state !== "destroyed" ? key.info.fingerprint : [],
      ),
      states: entries.flatMap(({ states }) => [...states.values()].flatMap(({ order }) => order ?? [])),
    };
  }

  /** As `list`, with what other replicas have done, unless the store is failing. */
  async report(name?: string): Promise<Result<"keys">> {
    await briefly(this.reload(this.#awaited().length > 0 ? undefined : name));
    return { ...this.list(name), partial: this.#awaited().length > 0 };
  }

  /** The encrypted share that a request is for. */
  async shareFor({ key, epoch, kind }: Pick<wasm.Access, "key" | "epoch" | "kind">): Promise<Uint8Array> {
    const [{ name }, wanted] = [key, { ...key, epoch }];
    if (!this.#find(wanted)?.info) await briefly(this.reload(name));
    else if (performance.now() - Number(this.#byName.get(name)?.readAt) > FRESH_MS) {
      const read = this.#reads.get(name) ?? briefly(this.reload(name)).then(() => this.#reads.delete(name));
      this.#reads.set(name, read);
      await read;
    }
    const { state } = this.#stateOf(key);
    if (state !== "active") throw new KeymootError("DENIED", `${describe(key)} is ${state}`);
    const shelved = this.#find(wanted);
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
    await this.reload(name);
    const certified = this.#epochsOf(name).flatMap(({ info }) => info ?? []);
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
    await this.reload(name);
    if (this.#epochsOf(name).some(({ info, epoch }) => info?.fingerprint === fingerprint && epoch > from))
      throw new KeymootError(
        "CONFLICT",
        `${describe(order)} has been refreshed since this order was drafted`,
      );
    await this.#beginAttempt(order);
    return this.#find({ ...order, epoch: from })?.share;
  }

  async saveShare({ name, version, epoch }: KeyEpoch, share: Uint8Array): Promise<void> {
    await this.#context.store.saveShare({ name, version, epoch }, share);
    await this.reload(name);
    await this.#sweep(name);
    // Signing says that the share is safe, and a certificate has the old ones deleted.
    if (!this.#find({ name, version, epoch })?.fingerprint) throw noShare({ name, version, epoch });
  }

  /** Takes a certificate from anyone, and from then on serves its key in that epoch and no earlier one. */
  async certify(certificate: Uint8Array): Promise<void> {
    const info = this.#context.core.verifyCertificate(certificate);
    await this.reload(info.name);
    const shelved = this.#find(info);
    if (!shelved?.info) {
      // Of a destroyed key, every server keeps the certificate alone.
      if (this.#stateOf(info).state === "destroyed") await this.#context.store.addAttempt(info);
      else if (shelved?.fingerprint !== info.fingerprint) throw noShare(info);
      await this.#context.store.saveCertificate(info, new Uint8Array(certificate));
      await this.reload(info.name);
    }
    await this.#sweep(info.name);
  }

  /** Carries out an order whose signatures have been checked. `record` runs first, unless it changes nothing. */
  async setState(change: wasm.StateOrder, order: wasm.Order, record: () => Promise<unknown>): Promise<void> {
    const { name, version, number, state } = change;
    await this.reload(name);
    const now = this.#stateOf(change);
    const isDone =
      now.state === "destroyed" ? state !== "active" : now.number === number && now.state === state;
    if (!isDone) {
      if (now.state === "destroyed") throw destroyed(change);
      if (number <= now.number)
        throw new KeymootError("CONFLICT", `the state of ${describe(change)} has changed since this order`);
      // A server that joined later has nothing of it to retire.
      const wasHere = this.#epochsOf(name).some((key) => key.version === version);
      if (state === "destroyed" && now.state !== "retired" && wasHere)
        throw new KeymootError("CONFLICT", `${describe(change)} must be retired before it is destroyed`);
      await record();
      await this.#context.store.addKeyState({ name, version, number, signed: JSON.stringify(order) });
      await this.reload(name);
    }
    await this.#sweep(name);
  }

  async #beginAttempt({ name, version, epoch }: KeyEpoch): Promise<void> {
    if (this.#stateOf({ name, version }).state === "destroyed") throw destroyed({ name, version });
    const isSpent = this.#epochsOf(name).some((key) => key.version === version && key.epoch >= epoch);
    if (isSpent || !(await this.#context.store.addAttempt({ name, version, epoch })))
      throw new KeymootError("CONFLICT", "this order has been tried already: draft a new one");
  }

  /** The fingerprints of the keys from before the last change of servers for which it has no certificate. */
  #awaited(): string[] {
    const named = this.#context.cluster.former?.at(-1)?.keys;
    if (!named) return [];
    const epochs = [...this.#byName.values()].flatMap((entry) => entry.epochs);
    const held = new Set(epochs.map(({ info }) => info?.fingerprint));
    return named.filter((fingerprint) => !held.has(fingerprint));
  }

  /** The one place where shares are deleted. */
  async #sweep(name: string): Promise<void> {
    const { store } = this.#context;
    const epochs = this.#epochsOf(name);
    const superseded = epochs.filter(({ info, epoch, fingerprint = info?.fingerprint }) =>
      epochs.some((later) => later.info && later.info.fingerprint === fingerprint && later.epoch > epoch),
    );
    const condemned = epochs.filter((key) => key.share && this.#stateOf(key).state === "destroyed");
    for (const { version, epoch } of superseded) await store.dropEpoch({ name, version, epoch });
    for (const { version, epoch } of condemned) await store.dropShare({ name, version, epoch });
    if (superseded.length + condemned.length > 0) await this.reload(name);
  }

  #examine(stored: StoredKey): Shelved {
    const { core, identity, log } = this.#context;
    const known = this.#find(stored);
    const isSame = known && same(known.share, stored.share) && same(known.certificate, stored.certificate);
    // Another replica may have stored a certificate under a description that this one had yet to read.
    if (isSame && (known.info || known.core === core)) return known;
    const check = (bytes: Uint8Array | undefined, read: (bytes: Uint8Array) => wasm.KeyInfo) => {
      try {
        const info = bytes && read(bytes);
        if (!info || (info.name === stored.name && isEpoch(info, stored))) return info;
        log.error({ key: stored.name }, "a share or certificate is stored under another key or epoch");
      } catch (error) {
        log.error({ key: stored.name }, messageOf(error));
      }
      return undefined;
    };
    return {
      ...stored,
      core,
      info: check(stored.certificate, (bytes) => core.verifyCertificate(bytes)),
      fingerprint: check(stored.share, (bytes) => core.checkShare(identity, bytes))?.fingerprint,
    };
  }

  /** An order that cannot be read counts as a retirement, which neither releases nor deletes anything. */
  #stateFrom({ name, version, number, signed }: StoredState): State {
    const known = this.#stateOf({ name, version });
    if (known.number === number) return known;
    try {
      const { order } = this.#context.core.authorizeOrder(JSON.parse(signed));
      const change = "setKeyState" in order.action ? order.action.setKeyState : undefined;
      if (change?.name === name && change.version === version) return { number, state: change.state, order };
    } catch (error) {
      this.#context.log.error({ key: name }, messageOf(error));
    }
    return { number, state: "retired" };
  }

  #stateOf({ name, version }: Version): State {
    return this.#byName.get(name)?.states.get(version) ?? { number: 0, state: "active" };
  }

  #epochsOf(name: string): Shelved[] {
    return this.#byName.get(name)?.epochs ?? [];
  }

  #find(wanted: KeyEpoch): Shelved | undefined {
    return this.#epochsOf(wanted.name).find((key) => isEpoch(key, wanted));
  }
}

function isEpoch(a: KeyEpoch, b: KeyEpoch): boolean {
  return a.version === b.version && a.epoch === b.epoch;
}

/** Such a share is read from the store once, and not at every look at its key. */
function isLarge({ share, fingerprint }: Shelved): boolean {
  return fingerprint !== undefined && Number(share?.length) > 1 << 20;
}

function isUsable(key: Shelved): key is Shelved & { share: Uint8Array } {
  return key.share !== undefined && key.fingerprint === key.info?.fingerprint;
}

function same(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a === b || (a !== undefined && b !== undefined && Buffer.compare(a, b) === 0);
}

/** Waits for a read, but not for long, and does not mind if it fails. */
function briefly(read: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const deadline = setTimeout(resolve, READ_MS);
    void Promise.allSettled([read]).then(() => resolve(clearTimeout(deadline)));
  });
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
