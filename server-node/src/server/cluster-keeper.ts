import { isDeepStrictEqual } from "node:util";
import { type ClusterDescription, KeymootError } from "@keymoot/sdk";
import { Credentials, isSuccessor, Link, messageOf, wasm } from "@keymoot/sdk/internal";
import pLimit from "p-limit";
import type { AuditLog } from "./audit-log.ts";
import type { Context } from "./context.ts";
import { sharedReading } from "./shared-reading.ts";

/** What the rest of the server has to say about a change. */
export interface ChangeHooks {
  /** Throws if the server cannot take up the description that `core` was made from. */
  vet(core: wasm.Core): Promise<void>;
  /** The context has just changed. */
  changed(): void;
}

/** Keeps the context's `cluster`, `core` and `peers` at the newest signed description, durably. */
export class ClusterKeeper {
  hooks?: ChangeHooks;
  readonly #context: Context;
  readonly #audit: AuditLog;
  readonly #oneAtATime = pLimit(1);
  readonly #reread = sharedReading("cluster description", () => this.#reload());

  private constructor(context: Context, audit: AuditLog) {
    this.#context = context;
    this.#audit = audit;
  }

  /** Of the description that the server was started with and the one in its store, the later counts. */
  static async load(context: Context, audit: AuditLog): Promise<ClusterKeeper> {
    const keeper = new ClusterKeeper(context, audit);
    keeper.#putInForce(context.core);
    await keeper.#reload();
    return keeper;
  }

  /** Takes up any description that another replica had confirmed before this call. */
  catchUp(): Promise<void> | undefined {
    return this.#context.replicated ? this.#reread() : undefined;
  }

  /** Throws what `adopt` would, and changes nothing. */
  async check(unchecked: ClusterDescription): Promise<wasm.Core> {
    const { id, cluster } = this.#context;
    const core = new wasm.Core(unchecked);
    const offered = core.signedDescription();
    if (isDeepStrictEqual({ ...offered, signatures: [] }, { ...cluster, signatures: [] })) return core;
    if (offered.id === cluster.id && offered.number <= cluster.number) {
      throw new KeymootError(
        "CONFLICT",
        `server ${id} runs with ${offered.number < cluster.number ? "the later" : "another"} description ${cluster.number}`,
      );
    }
    this.#checkSuccession(offered);
    await this.hooks?.vet(core);
    return core;
  }

  /** Resolves once the description is durable and in force. `from` is who brought it. */
  adopt(unchecked: ClusterDescription, from: string): Promise<void> {
    return this.#oneAtATime(async () => {
      const core = await this.check(unchecked);
      const next = core.signedDescription();
      const { number, threshold, servers } = next;
      const superseded = await this.#audit.recordEdition(
        {
          principal: from,
          key: "",
          operation: "set-cluster",
          outcome: "done",
          access: `description ${number}`,
          note: `description ${number}: ${threshold} of servers ${servers.map(({ id }) => id).join(", ")}`,
        },
        "clusters",
        { number, signed: JSON.stringify(next) },
      );
      if (!superseded) return this.#advance(core);
      await this.#reload();
      await this.check(unchecked);
    });
  }

  /** Takes a later description from any other server that has one, as after a restore from a backup. */
  async sync(timeoutMs?: number): Promise<void> {
    const { peers, log } = this.#context;
    const ask = async (peer: Link): Promise<void> => {
      const { cluster } = await peer.call("cluster", { after: this.#context.cluster.number }, { timeoutMs });
      if (!cluster || cluster.number <= this.#context.cluster.number) return;
      await this.adopt(cluster, `server ${peer.id}`).catch((error) =>
        log.warn({ from: peer.id }, `a later description was refused: ${messageOf(error)}`),
      );
    };
    await Promise.allSettled(peers.map(ask));
  }

  close(): void {
    for (const peer of this.#context.peers) peer.close();
  }

  async #reload(): Promise<void> {
    const stored = await this.#context.store.loadEdition("clusters", this.#context.cluster.number);
    if (stored) this.#advance(new wasm.Core(JSON.parse(stored)));
  }

  /** Going by the signed number means that not even an edit of the store takes a running server back. */
  #advance(core: wasm.Core): void {
    const next = core.signedDescription();
    if (next.number <= this.#context.cluster.number) return;
    this.#checkSuccession(next);
    this.#putInForce(core);
    this.#context.log.info({ description: next.number }, "cluster description adopted");
    this.hooks?.changed();
  }

  #checkSuccession(next: ClusterDescription): void {
    const { id, cluster, identity } = this.#context;
    if (!isSuccessor(cluster, next))
      throw new KeymootError(
        "WRONG_CLUSTER",
        "the description is of another cluster, or other administrators",
      );
    if (!next.servers.some((server) => server.id === id && server.identity === identity.publicPart))
      throw new KeymootError("INVALID_INPUT", `server ${id} is not in description ${next.number}`);
  }

  #putInForce(core: wasm.Core): void {
    const context = this.#context;
    const cluster = core.signedDescription();
    const credentials = new Credentials(context.identity, cluster.id);
    const peers = cluster.servers
      .filter(({ id }) => id !== context.id)
      .map((server) => new Link(core, credentials, server));
    this.close();
    Object.assign(context, { cluster, core, peers });
  }
}
