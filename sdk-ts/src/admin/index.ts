import type {
  ClusterDescription,
  KeyInfo,
  Kind,
  Order,
  OrderStatus,
  PolicyOrder,
} from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { describeFailures } from "../net/failures.ts";
import { nameServers } from "../text.ts";
import { KeyAdmin } from "./keys.ts";
import { draftCluster, type MemberChange } from "./members.ts";
import { installCluster, type MoveOptions, moveKeys } from "./move.ts";
import { newestPolicy, policyAt } from "./policies.ts";
import { type ApplyOptions, type NewKeyOptions, ShareMaker } from "./shares.ts";
import { type ClusterStatus, surveyStatus } from "./status.ts";

interface Options {
  signal?: AbortSignal;
}

/**
 * Administration. Every change is an order: draft it, have enough administrators sign it, apply it.
 * An order is plain JSON, so it can travel between them as a file.
 */
export class Admin {
  /** Refresh, rotation and retirement. */
  readonly keys: KeyAdmin;
  readonly #client: Client;
  readonly #shares: ShareMaker;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
    this.#shares = new ShareMaker(client);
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
    const answers = await quorum.hearFrom(quorum.threshold, (link) => policyAt(core, link, signal), signal);
    return newestPolicy(answers.values())?.policy;
  }

  /** An order to replace policy number `replaces`, or 0 for the first, with `text`. */
  draftPolicy(text: string, replaces: number): Order {
    return this.#client.core.draftOrder({ setPolicy: { number: replaces + 1, text } });
  }

  /** An order to generate a key, or to import `secret`. Either takes all the servers. */
  draftKey(name: string, kind: Kind, options: NewKeyOptions = {}): Promise<Order> {
    return this.#shares.draftKey(name, kind, options);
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
      return { key: await this.#shares.make(order, { signal, secret }) };

    const { answers, failures } = await this.#client.quorum.survey((link) =>
      link.call("setPolicy" in action ? "setPolicy" : "setKeyState", { order }, { signal }),
    );
    signal?.throwIfAborted();
    if (answers.size === 0) this.#client.quorum.require(1, failures);
    if (failures.size === 0) return {};
    const servers = [...failures.keys()];
    const causes = describeFailures(failures);
    if ("setKeyState" in action) {
      const { name, version, state } = action.setKeyState;
      throw new KeymootError(
        "NO_QUORUM",
        `version ${version} of key ${name} is ${state} on ${nameServers([...answers.keys()])}, but not on ` +
          `${nameServers(servers)}: give the order again (${causes})`,
        { servers },
      );
    }
    throw new KeymootError(
      "NO_QUORUM",
      `policy ${action.setPolicy.number} is in force on ${nameServers([...answers.keys()])}, but not confirmed by ` +
        `${nameServers(servers)}, so a revocation in it is not done. Servers catch up when they can; ` +
        `\`keymoot status\` shows when all have (${causes})`,
      { servers },
    );
  }

  /** Drafts, signs and applies in one step, for a cluster where one signature is enough. */
  async createKey(name: string, kind: Kind, options: NewKeyOptions = {}): Promise<KeyInfo> {
    return this.#shares.make(this.sign(await this.draftKey(name, kind, options)), options);
  }
}
