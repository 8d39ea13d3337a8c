import pLimit from "p-limit";
import type {
  Action,
  ClusterDescription,
  Dealt,
  KeyInfo,
  KeyOrder,
  Kind,
  Mode,
  Order,
  OrderStatus,
  PolicyOrder,
  RefreshOrder,
} from "../../wasm/keymoot.js";
import {
  type AesMode,
  type CircuitKeyOptions,
  dealState,
  isCircuitKind,
  parametersFor,
} from "../circuits/keys.ts";
import type { Client } from "../client.ts";
import { hasCode, KeymootError } from "../errors.ts";
import { latestEpochs } from "../keys.ts";
import { onAbort, unlessAborted } from "../net/abort.ts";
import { asFailure } from "../net/failures.ts";
import { nameServers } from "../text.ts";
import { nextEpoch, relay, surveyHoldings } from "./holdings.ts";
import { KeyAdmin } from "./keys.ts";
import { draftCluster, type MemberChange } from "./members.ts";
import { installCluster, type MoveOptions, moveKeys } from "./move.ts";
import { newestPolicy, policyAt } from "./policies.ts";
import { type ClusterStatus, surveyStatus } from "./status.ts";

const KEY_GENERATION_MS = 120_000;
/** Keys that are generated at once. A server keeps only so many unread messages from another. */
const MAX_GENERATIONS = 4;

interface Options {
  signal?: AbortSignal;
}

interface ApplyOptions extends Options {
  /**
   * The secret key, for an order that imports one. An `oprf` or `elgamal` key is 32 bytes, little-endian, and
   * a `bls` key big-endian. An `aes`, `hmac` or `kmac` key is its bytes, and only the order's drafter can bring it.
   */
  secret?: Uint8Array;
}

export interface NewKeyOptions extends ApplyOptions, CircuitKeyOptions {
  /**
   * For an OPRF key: which of RFC 9497's modes its outputs follow. `"oprf"`, mode 0, by default.
   * For an AES key: what it is for. `"cmac"` by default.
   */
  mode?: Mode | AesMode;
  /** For a `gladius`, `aes` or `kmac` key: which variant of its kind. */
  parameters?: string;
}

/**
 * Administration. Every change is an order: draft it, have enough administrators sign it, apply it.
 * An order is plain JSON, so it can travel between them as a file.
 */
export class Admin {
  /** Refresh, rotation and retirement. */
  readonly keys: KeyAdmin;
  readonly #client: Client;
  readonly #generations = pLimit(MAX_GENERATIONS);

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
    this.keys = new KeyAdmin(client);
  }

  /** How many administrators must sign an order. */
  get signaturesNeeded(): number {
    return this.#client.cluster.administrators.threshold;
  }

  status({ signal }: Options = {}): Promise<ClusterStatus> {
    return surveyStatus(this.#client, signal);
  }

  /** The newest policy that any server holds, if one was ever set. */
  async policy({ signal }: Options = {}): Promise<PolicyOrder | undefined> {
    const { core, quorum } = this.#client;
    const { answers, failures } = await quorum.survey((link) => policyAt(core, link, signal));
    signal?.throwIfAborted();
    quorum.require(quorum.threshold, failures);
    return newestPolicy(answers.values())?.policy;
  }

  /** An order to replace policy number `replaces`, or 0 for the first, with `text`. */
  draftPolicy(text: string, replaces: number): Order {
    return this.#draft({ setPolicy: { number: replaces + 1, text } });
  }

  /** An order to generate a key, or to import `secret`. Either takes all the servers. */
  async draftKey(name: string, kind: Kind, options: NewKeyOptions = {}): Promise<Order> {
    const { signal, mode, secret } = options;
    if (mode !== undefined && kind !== "oprf" && kind !== "aes")
      throw new KeymootError("INVALID_INPUT", "only an OPRF key or an AES key has a mode");
    checkSecret(secret);
    const parameters = await parametersFor(kind, options);
    const key: KeyOrder = { name, kind, version: 1, epoch: 1, parameters };
    if (kind === "oprf") key.mode = mode as Mode | undefined;
    // What is wrong with the order or the key shows before any server is asked.
    this.#draft({ createKey: key });
    if (secret) wiping(await this.#split(key, secret));
    const reports = [...(await surveyHoldings(this.#client, name, "all", signal)).values()];
    const existing = latestEpochs(reports.flatMap(({ keys }) => keys)).at(-1);
    if (existing) {
      // An earlier run may have stopped before every server heard that it had succeeded.
      await relay(this.#client, existing.certificate, signal);
      throw new KeymootError("CONFLICT", `a key named ${name} exists already`);
    }
    key.epoch = nextEpoch(this.#client, reports);
    if (secret) key.imported = wiping(await this.#split(key, secret)).publicKey;
    return this.#draft({ createKey: key });
  }

  /**
   * The description of this cluster with other servers or another threshold, not yet signed.
   * It changes nothing, and refuses a change that would strand a key.
   */
  draftCluster(change: MemberChange): Promise<ClusterDescription> {
    return draftCluster(this.#client, change);
  }

  /**
   * Has the running servers take up a signed description, and then gives each a share of every key. It takes
   * all the servers that it lists, and one administrator: the others agreed by signing. It can be run again.
   */
  async move(options: MoveOptions = {}): Promise<void> {
    await installCluster(this.#client, options);
    await moveKeys(this.#client, this, options);
  }

  /** The order with this client's signature added. It needs no server. */
  sign(order: Order): Order {
    return this.#client.core.signOrder(order, this.#client.credentials.identity);
  }

  /** What an order says, and which administrators have signed it. It needs no server. */
  examine(order: Order): OrderStatus {
    return this.#client.core.examineOrder(order);
  }

  /** Carries out a signed order, and resolves only when every server has confirmed it. */
  async apply(unchecked: Order, { signal, secret }: ApplyOptions = {}): Promise<{ key?: KeyInfo }> {
    const { order } = this.#client.core.authorizeOrder(unchecked);
    const { action } = order;
    // "Every server" must take in those that joined since this client's description.
    await this.#client.catchUp(signal);
    if ("createKey" in action || "refreshKey" in action)
      return { key: await this.#makeShares(order, { signal, secret }) };

    const { answers, failures } = await this.#client.quorum.survey((link) =>
      link.call("setPolicy" in action ? "setPolicy" : "setKeyState", { order }, { signal }),
    );
    signal?.throwIfAborted();
    if (answers.size === 0) this.#client.quorum.require(1, failures);
    if (failures.size === 0) return {};
    const servers = [...failures.keys()];
    const causes = [...failures].map(([server, { message }]) => `server ${server}: ${message}`);
    if ("setKeyState" in action) {
      const { name, version, state } = action.setKeyState;
      throw new KeymootError(
        "NO_QUORUM",
        `version ${version} of key ${name} is ${state} on ${nameServers([...answers.keys()])}, but not on ` +
          `${nameServers(servers)}: give the order again (${causes.join("; ")})`,
        { servers },
      );
    }
    throw new KeymootError(
      "NO_QUORUM",
      `policy ${action.setPolicy.number} is in force on ${nameServers([...answers.keys()])}, but not confirmed by ` +
        `${nameServers(servers)}, so a revocation in it is not done. Servers catch up when they can; ` +
        `\`keymoot status\` shows when all have (${causes.join("; ")})`,
      { servers },
    );
  }

  /** Drafts, signs and applies in one step, for a cluster where one signature is enough. */
  async createKey(name: string, kind: Kind, options: NewKeyOptions = {}): Promise<KeyInfo> {
    return this.#makeShares(this.sign(await this.draftKey(name, kind, options)), options);
  }

  #draft(action: Action): Order {
    return this.#client.core.draftOrder(action);
  }

  async #makeShares(order: Order, { signal, secret }: ApplyOptions): Promise<KeyInfo> {
    const dealt = await this.#deal(order, secret);
    const generation = this.#generations(async () => {
      // A server that is down would leave the others waiting for it.
      await this.#requireAll(signal);
      return this.#generate(order, dealt, signal).catch(async (error: unknown) => {
        // The first server to report a failure is often not the one that caused it.
        if (hasCode(error, "UNAVAILABLE")) await this.#requireAll(signal);
        throw error;
      });
    });
    return unlessAborted(
      generation.finally(() => dealt && wiping(dealt)),
      signal,
    );
  }

  async #requireAll(signal?: AbortSignal): Promise<void> {
    const { quorum } = this.#client;
    const { failures } = await quorum.survey((link) => link.call("status", {}, { signal }));
    quorum.require(quorum.links.length, failures);
  }

  async #generate(order: Order, dealt: Dealt | undefined, signal?: AbortSignal): Promise<KeyInfo> {
    const { quorum, keys } = this.#client;
    signal?.throwIfAborted();
    const old =
      "refreshKey" in order.action ? await this.#startOf(order.action.refreshKey, signal) : undefined;
    const done = new AbortController();
    const stopListening = onAbort(signal, () => done.abort(signal?.reason));
    const run = quorum.links.map(async (link, i) => {
      try {
        const options = { signal: done.signal, timeoutMs: KEY_GENERATION_MS };
        const { certificate } = await (old
          ? link.call("refreshKey", { order, certificate: old }, options)
          : link.call("createKey", { order, dealing: dealt?.dealings[i] }, options));
        return keys.verify([certificate]);
      } catch (error) {
        const { code, message } = asFailure(error);
        throw new KeymootError(
          code,
          `${old ? "the refresh" : "key generation"} failed at server ${link.id}: ${message}`,
          {
            servers: [link.id],
          },
        );
      }
    });
    const over = (): void => {
      stopListening();
      done.abort();
    };
    const made = (await Promise.all(run).finally(over)).flat();
    const [first] = made;
    if (!first || made.some(({ info }) => info.fingerprint !== first.info.fingerprint)) {
      throw new KeymootError("PEER_MISBEHAVED", "the servers report different keys for one order");
    }
    keys.learn(first);
    return first.info;
  }

  /** The certificate of the epoch that a refresh starts from. */
  async #startOf({ name, fingerprint, from }: RefreshOrder, signal?: AbortSignal): Promise<Uint8Array> {
    const reports = await surveyHoldings(this.#client, name, "all", signal);
    const key = [...reports.values()]
      .flatMap(({ keys }) => keys)
      .find(({ info }) => info.fingerprint === fingerprint && info.epoch === from);
    if (!key)
      throw new KeymootError("CONFLICT", `key ${name} has been refreshed since this order was drafted`);
    return key.certificate;
  }

  /** Splits the key that an order imports, if it imports one. */
  async #deal({ action }: Order, secret: Uint8Array | undefined): Promise<Dealt | undefined> {
    const key = "createKey" in action ? action.createKey : undefined;
    checkSecret(secret);
    if (!key?.imported && !secret) return undefined;
    const dealt = key && secret && (await this.#split(key, secret));
    if (dealt && dealt.publicKey === key.imported) return dealt;
    if (dealt) wiping(dealt);
    if (!secret) throw new KeymootError("INVALID_INPUT", "the order imports a key, so give that key too");
    const orElse = key?.imported && isCircuitKind(key.kind) ? ", or another identity drafted it" : "";
    throw new KeymootError("INVALID_INPUT", `the order does not import this key${orElse}`);
  }

  async #split(key: KeyOrder, secret: Uint8Array): Promise<Dealt> {
    const client = this.#client;
    return isCircuitKind(key.kind) ? dealState(client, key, secret) : client.core.dealKey(key, secret);
  }
}

function wiping(dealt: Dealt): Dealt {
  for (const dealing of dealt.dealings) dealing.fill(0);
  return dealt;
}

/** The bindings would read text as so many small numbers, and import a key that anyone could guess. */
function checkSecret(secret: unknown): void {
  if (secret !== undefined && !(secret instanceof Uint8Array)) {
    throw new KeymootError("INVALID_INPUT", "a key to import is a Uint8Array");
  }
}
