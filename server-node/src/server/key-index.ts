import { messageOf, type wasm } from "@keymoot/sdk/internal";
import pLimit from "p-limit";
import type { KeyEpoch } from "../store/database.ts";
import type { StoredKey, StoredState } from "../store/keys.ts";
import type { Context } from "./context.ts";
import { within } from "./within.ts";

/** How long requests go by what was last read of a key, which another replica may since have retired. */
const FRESH_MS = 1000;
/** How long a request waits for that read. A store that is hung will refuse its audit entry anyway. */
const READ_MS = 500;

export interface Shelved extends StoredKey {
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

export type Version = Pick<KeyEpoch, "name" | "version">;

/** The store's keys as they were last read, with every share, certificate and order in them checked. */
export class KeyIndex {
  readonly #context: Context;
  readonly #byName = new Map<string, Entry>();
  readonly #inTurn = pLimit(1);
  readonly #reads = new Map<string, Promise<unknown>>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Reads one key, or every key, from the store again. */
  reload(only?: string): Promise<void> {
    return this.#inTurn(async () => {
      const readAt = performance.now();
      const large = this.epochsOf().filter(isLarge);
      const known = large.map(({ name, version, epoch }) => ({ name, version, epoch }));
      const { keys, states } = await this.#context.store.loadKeys(only, known);
      for (const key of keys) if (key.share?.length === 0) key.share = this.find(key)?.share;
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

  /** As `reload`, but it does not wait long, and does not mind a failure. */
  tryReload(only?: string): Promise<void> {
    return within(READ_MS, Promise.allSettled([this.reload(only)]));
  }

  /** Tries a reload unless the last was recent. Callers share one. */
  async freshen(name: string): Promise<void> {
    if (performance.now() - (this.#byName.get(name)?.readAt ?? -Infinity) <= FRESH_MS) return;
    const read = this.#reads.get(name) ?? this.tryReload(name).then(() => this.#reads.delete(name));
    this.#reads.set(name, read);
    await read;
  }

  /** Of one key, or of every key. */
  epochsOf(name?: string): Shelved[] {
    return this.#entries(name).flatMap(({ epochs }) => epochs);
  }

  /** The order in force for each version of one key, or of every key. */
  ordersOf(name?: string): wasm.Order[] {
    return this.#entries(name).flatMap(({ states }) =>
      [...states.values()].flatMap(({ order }) => order ?? []),
    );
  }

  find(wanted: KeyEpoch): Shelved | undefined {
    return this.#byName.get(wanted.name)?.epochs.find((key) => isEpoch(key, wanted));
  }

  stateOf({ name, version }: Version): State {
    return this.#byName.get(name)?.states.get(version) ?? { number: 0, state: "active" };
  }

  #entries(name: string | undefined): Entry[] {
    return name === undefined ? [...this.#byName.values()] : [this.#byName.get(name) ?? []].flat();
  }

  #examine(stored: StoredKey): Shelved {
    const { core, identity, log } = this.#context;
    const known = this.find(stored);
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
    const known = this.stateOf({ name, version });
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
}

function isEpoch(a: KeyEpoch, b: KeyEpoch): boolean {
  return a.version === b.version && a.epoch === b.epoch;
}

/** Such a share is read from the store once, and not at every look at its key. */
function isLarge({ share, fingerprint }: Shelved): boolean {
  return fingerprint !== undefined && Number(share?.length) > 1 << 20;
}

function same(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a === b || (a !== undefined && b !== undefined && Buffer.compare(a, b) === 0);
}
