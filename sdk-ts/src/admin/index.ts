import type { Action, KeyInfo, Kind, Order, OrderStatus, PolicyOrder } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { asFailure } from "../net/failures.ts";
import { nameServers } from "../text.ts";
import { type ClusterStatus, surveyStatus } from "./status.ts";

const KEY_GENERATION_MS = 120_000;

interface Options {
  signal?: AbortSignal;
}

/**
 * Administration. Every change is an order: draft it, have enough administrators sign it, apply it.
 * An order is plain JSON, so it can travel between them as a file.
 */
export class Admin {
  readonly #client: Client;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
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
    const { answers, failures } = await quorum.survey(async (link) => {
      const { order } = await link.call("getPolicy", {}, { signal, timeoutMs: 3000 });
      try {
        const action = order && core.authorizeOrder(order).order.action;
        return action && "setPolicy" in action ? [action.setPolicy] : [];
      } catch (cause) {
        throw new KeymootError("PEER_MISBEHAVED", "sent a policy that its administrators did not sign", {
          cause,
        });
      }
    });
    signal?.throwIfAborted();
    quorum.require(quorum.threshold, failures);
    return [...answers.values()].flat().sort((a, b) => b.number - a.number)[0];
  }

  /** An order to replace policy number `replaces`, or 0 for the first, with `text`. */
  draftPolicy(text: string, replaces: number): Order {
    return this.#draft({ setPolicy: { number: replaces + 1, text } });
  }

  /** An order to generate a key. That takes all the servers. */
  async draftKey(name: string, kind: Kind, { signal }: Options = {}): Promise<Order> {
    const { quorum, keys } = this.#client;
    this.#draft({ createKey: { name, kind, version: 1, epoch: 1 } });
    const { answers, failures } = await quorum.survey((link) => link.call("keys", { name }, { signal }));
    signal?.throwIfAborted();
    quorum.require(quorum.links.length, failures);
    const reports = [...answers.values()];
    const existing = reports
      .flatMap(({ certificates }) => keys.verify(certificates))
      .find(({ info }) => info.name === name);
    if (existing) {
      // An earlier run may have stopped before every server heard that it had succeeded.
      await this.#relay(existing.certificate, signal);
      throw new KeymootError("CONFLICT", `a key named ${name} exists already`);
    }
    return this.#draft({
      createKey: { name, kind, version: 1, epoch: 1 + Math.max(...reports.map(({ epoch }) => epoch)) },
    });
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
  async apply(unchecked: Order, { signal }: Options = {}): Promise<{ key?: KeyInfo }> {
    const { order } = this.#client.core.authorizeOrder(unchecked);
    if ("createKey" in order.action) return { key: await this.#createKey(order, signal) };

    const { answers, failures } = await this.#client.quorum.survey((link) =>
      link.call("setPolicy", { order }, { signal }),
    );
    signal?.throwIfAborted();
    if (answers.size === 0) this.#client.quorum.require(1, failures);
    if (failures.size === 0) return {};
    const servers = [...failures.keys()];
    const causes = [...failures].map(([server, { message }]) => `server ${server}: ${message}`);
    throw new KeymootError(
      "NO_QUORUM",
      `policy ${order.action.setPolicy.number} is in force on ${nameServers([...answers.keys()])}, but not confirmed by ` +
        `${nameServers(servers)}, so a revocation in it is not done. Servers catch up when they can; ` +
        `\`keymoot status\` shows when all have (${causes.join("; ")})`,
      { servers },
    );
  }

  /** Drafts, signs and applies in one step, for a cluster where one signature is enough. */
  async createKey(name: string, kind: Kind, options?: Options): Promise<KeyInfo> {
    return this.#createKey(this.sign(await this.draftKey(name, kind, options)), options?.signal);
  }

  #draft(action: Action): Order {
    return this.#client.core.draftOrder(action);
  }

  async #createKey(order: Order, signal?: AbortSignal): Promise<KeyInfo> {
    const { quorum, keys } = this.#client;
    // A server that is down would leave the others waiting for it.
    quorum.require(quorum.links.length, (await quorum.survey((link) => link.principal({ signal }))).failures);
    const done = new AbortController();
    signal?.addEventListener("abort", () => done.abort(signal.reason), { signal: done.signal });
    const run = quorum.links.map(async (link) => {
      try {
        const { certificate } = await link.call(
          "createKey",
          { order },
          { signal: done.signal, timeoutMs: KEY_GENERATION_MS },
        );
        return keys.verify([certificate]);
      } catch (error) {
        signal?.throwIfAborted();
        const { code, message } = asFailure(error);
        throw new KeymootError(code, `key generation failed at server ${link.id}: ${message}`, {
          servers: [link.id],
        });
      }
    });
    const made = (await Promise.all(run).finally(() => done.abort())).flat();
    const [first] = made;
    if (!first || made.some(({ info }) => info.fingerprint !== first.info.fingerprint)) {
      throw new KeymootError("PEER_MISBEHAVED", "the servers report different keys for one order");
    }
    return first.info;
  }

  async #relay(certificate: Uint8Array, signal?: AbortSignal): Promise<void> {
    await this.#client.quorum.survey((link) => link.call("certify", { certificate }, { signal }));
  }
}
