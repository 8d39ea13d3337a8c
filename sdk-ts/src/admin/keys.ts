import type { Order, StateOrder } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { checkServerIds } from "../cluster.ts";
import { KeymootError } from "../errors.ts";
import { type CertifiedKey, keysIn, unknownKey } from "../keys.ts";
import {
  type Holdings,
  holdersOf,
  type KeyStatus,
  nextEpoch,
  relay,
  stateOf,
  statusOf,
  surveyHoldings,
} from "./holdings.ts";

/** As many digits of a fingerprint as `keymoot key list` shows. */
const CONFIRM_DIGITS = 16;

export interface KeyOrderOptions {
  /** Needed if the key has several. */
  version?: number;
  signal?: AbortSignal;
}

export interface RefreshOptions extends KeyOrderOptions {
  /** Servers that are not to deal, such as one that cheated in the last attempt. They still get new shares. */
  without?: number[];
  /** Which key, in the rare case that an interrupted run left two with one name and version. */
  fingerprint?: string;
}

/**
 * Drafts the orders that change a key after it is made.
 *
 * ```ts
 * await kms.admin.apply(kms.admin.sign(await kms.admin.keys.draftRefresh("payments")));
 * ```
 */
export class KeyAdmin {
  readonly #client: Client;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
  }

  /** Every version of every key, or of one, with its state. */
  async list({ name, signal }: { name?: string; signal?: AbortSignal } = {}): Promise<KeyStatus[]> {
    const reports = await surveyHoldings(this.#client, name, "t", signal);
    const all = [...reports.values()];
    return keysIn(all).map((key) => statusOf(this.#client, all, key));
  }

  /** New shares of the same key, dealt by the servers whose shares are sound. It takes all the servers. */
  async draftRefresh(name: string, options: RefreshOptions = {}): Promise<Order> {
    const { without = [], signal } = options;
    const reports = await this.#settle(name, signal);
    const { core, cluster } = this.#client;
    checkServerIds(cluster, without);
    const all = [...reports.values()];
    const { info, certificate } = pick(all, name, options);
    const { fingerprint, epoch: from } = info;
    if (stateOf(all, info).state === "destroyed")
      throw new KeymootError("CONFLICT", `version ${info.version} of key ${name} is destroyed`);
    const dealers = holdersOf(reports, info).filter((id) => !without.includes(id));
    const needed = core.thresholdOf(certificate);
    if (dealers.length < needed) {
      throw new KeymootError(
        "NO_QUORUM",
        `a refresh needs ${needed} servers to deal from sound shares of epoch ${from}, and has ${dealers.length}`,
        { servers: [...reports.keys()].filter((id) => !dealers.includes(id)) },
      );
    }
    const epoch = nextEpoch(this.#client, all);
    return core.draftOrder({
      refreshKey: { name, version: info.version, fingerprint, from, epoch, dealers },
    });
  }

  /** A new version, which new data then uses. It takes all the servers. */
  async draftRotation(name: string, { signal }: { signal?: AbortSignal } = {}): Promise<Order> {
    const { core } = this.#client;
    const all = [...(await this.#settle(name, signal)).values()];
    const latest = keysIn(all).at(-1);
    if (!latest) throw unknownKey(name);
    const { kind, mode, parameters, version } = latest.info;
    const epoch = nextEpoch(this.#client, all);
    return core.draftOrder({ createKey: { name, kind, mode, parameters, version: version + 1, epoch } });
  }

  /** Has the servers refuse every request for a version. They keep its shares. */
  async draftRetirement(name: string, options: KeyOrderOptions = {}): Promise<Order> {
    const { next } = await this.#state(name, options);
    return this.#client.core.draftOrder({ setKeyState: { ...next, state: "retired" } });
  }

  /** Undoes a retirement. */
  async draftReinstatement(name: string, options: KeyOrderOptions = {}): Promise<Order> {
    const { next } = await this.#state(name, options);
    return this.#client.core.draftOrder({ setKeyState: { ...next, state: "active" } });
  }

  /** Deletes the shares of a retired version. `confirm` is at least the first 16 digits of its fingerprint. */
  async draftDestruction(name: string, options: KeyOrderOptions & { confirm: string }): Promise<Order> {
    const { next, key } = await this.#state(name, options);
    const which = `version ${key.version} of key ${name}`;
    if (key.state === "active")
      throw new KeymootError("CONFLICT", `${which} must be retired before it is destroyed`);
    if (!(options.confirm?.length >= CONFIRM_DIGITS && key.fingerprint.startsWith(options.confirm))) {
      throw new KeymootError(
        "INVALID_INPUT",
        `nothing under ${which} could ever be read again. To go on, confirm with the first ` +
          `${CONFIRM_DIGITS} digits of its fingerprint, which \`keymoot key list\` shows`,
      );
    }
    return this.#client.core.draftOrder({ setKeyState: { ...next, state: "destroyed" } });
  }

  async #state(
    name: string,
    { version, signal }: KeyOrderOptions,
  ): Promise<{ key: Omit<KeyStatus, "moved">; next: Omit<StateOrder, "state"> }> {
    const all = [...(await surveyHoldings(this.#client, name, "t", signal)).values()];
    const { info } = pick(all, name, { version });
    const { number, state } = stateOf(all, info);
    return { key: { ...info, state }, next: { name, version: info.version, number: number + 1 } };
  }

  /** Every server's report, once those that missed the end of an earlier run have caught up. */
  async #settle(name: string, signal?: AbortSignal): Promise<Map<number, Holdings>> {
    const survey = () => surveyHoldings(this.#client, name, "all", signal);
    const all = [...(await survey()).values()];
    const { quorum } = this.#client;
    for (const { info, certificate } of keysIn(all)) {
      await relay(this.#client, certificate, signal);
      // A server must not get a share without knowing the key's state, or it would obey an older order.
      const { state, order } = stateOf(all, info);
      if (!order || state === "destroyed") continue;
      await quorum.hearFrom("all", (link) => link.call("setKeyState", { order }, { signal }), signal);
    }
    return survey();
  }
}

function pick(reports: Holdings[], name: string, { version, fingerprint }: RefreshOptions): CertifiedKey {
  const keys = keysIn(reports).filter(
    ({ info }) =>
      (version ?? info.version) === info.version && (fingerprint ?? info.fingerprint) === info.fingerprint,
  );
  const key = keys.at(-1);
  if (!key) throw unknownKey(name, version);
  if (keys.some(({ info }) => info.version !== key.info.version))
    throw new KeymootError("INVALID_INPUT", `key ${name} has ${key.info.version} versions: say which one`);
  return key;
}
