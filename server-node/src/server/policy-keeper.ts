import { KeymootError, type Order, type OrderStatus, type PolicyOrder } from "@keymoot/sdk";
import { type Link, messageOf } from "@keymoot/sdk/internal";
import pLimit from "p-limit";
import { EMPTY_POLICY, Policy } from "../policy/policy.ts";
import type { AuditLog } from "./audit-log.ts";
import type { Context } from "./context.ts";
import { sharedReading } from "./shared-reading.ts";

export interface PolicyInForce {
  policy: Policy;
  number: number;
  /** Of the order. Empty, like the order itself, before the first policy. */
  digest: string;
  order?: Order;
}

/** Holds the policy in force, takes only newer signed ones, and keeps the other servers up to date. */
export class PolicyKeeper {
  readonly #context: Context;
  readonly #audit: AuditLog;
  readonly #oneAtATime = pLimit(1);
  readonly #reread = sharedReading("policy", () => this.#reload());
  #current: PolicyInForce;

  private constructor(context: Context, audit: AuditLog) {
    this.#context = context;
    this.#audit = audit;
    this.#current = { policy: new Policy(EMPTY_POLICY, context.cluster), number: 0, digest: "" };
  }

  static async load(context: Context, audit: AuditLog): Promise<PolicyKeeper> {
    const keeper = new PolicyKeeper(context, audit);
    await keeper.#reload();
    return keeper;
  }

  get current(): PolicyInForce {
    return this.#current;
  }

  /** Makes `current` at least as new as any policy that another replica had confirmed before this call. */
  catchUp(): Promise<void> | undefined {
    return this.#context.replicated ? this.#reread() : undefined;
  }

  /** Resolves once the order's policy is durable and in force. `from` is who brought it. */
  adopt(unchecked: Order, from: string): Promise<void> {
    return this.#oneAtATime(async () => {
      const signed = this.#check(unchecked);
      const { number, digest, signers } = signed;
      if (!this.#isNews(signed)) return;
      const next = this.#parse(signed);
      const superseded = await this.#audit.recordEdition(
        {
          principal: signers.join("+"),
          key: "",
          operation: "set-policy",
          outcome: "done",
          access: digest,
          note: `policy ${number}, signed by ${signers.join(", ")}`,
        },
        "policies",
        { number, signed: JSON.stringify(next.order) },
      );
      if (superseded) {
        await this.#reload();
        if (!this.#isNews(signed)) return;
        throw new KeymootError("DAMAGED_DATA", "the stored policy is not under its own number");
      }
      this.#putInForce(next);
      this.#context.log.info({ policy: number, from }, "policy adopted");
      void this.sync();
    });
  }

  /** Compares with each other server that can be reached: takes a newer policy, or hands this one on. */
  async sync(timeoutMs?: number): Promise<void> {
    const compare = async (peer: Link): Promise<void> => {
      const theirs = (await peer.call("status", {}, { timeoutMs })).policy.number;
      const { number, order } = this.#current;
      if (theirs < number && order) await peer.call("setPolicy", { order });
      const newer = theirs > number && (await peer.call("getPolicy", {}, { timeoutMs })).order;
      if (newer) await this.adopt(newer, `server ${peer.id}`);
    };
    const { peers, log } = this.#context;
    await Promise.all(
      peers.map((peer) => compare(peer).catch((error) => log.debug({ server: peer.id }, messageOf(error)))),
    );
  }

  async #reload(): Promise<void> {
    const stored = await this.#context.store.loadEdition("policies", this.#current.number);
    if (stored) this.#putInForce(this.#parse(this.#check(JSON.parse(stored))));
  }

  /** Going by the signed number means that not even an edit of the store brings an old policy back. */
  #putInForce(next: PolicyInForce): void {
    if (next.number > this.#current.number) this.#current = next;
  }

  /** False for the policy in force. Throws for any other that is not newer. */
  #isNews({ number, digest }: SignedPolicy): boolean {
    if (digest === this.#current.digest) return false;
    if (number > this.#current.number) return true;
    const message = `policy ${number} is not newer than policy ${this.#current.number}, which is in force: start again from that one`;
    throw new KeymootError("CONFLICT", message);
  }

  #check(unchecked: Order): SignedPolicy {
    const status = this.#context.core.authorizeOrder(unchecked);
    if (!("setPolicy" in status.order.action))
      throw new KeymootError("INVALID_INPUT", "this order does not set a policy");
    return { ...status, ...status.order.action.setPolicy };
  }

  #parse({ text, number, digest, order }: SignedPolicy): PolicyInForce {
    return { policy: new Policy(text, this.#context.cluster), number, digest, order };
  }
}

type SignedPolicy = OrderStatus & PolicyOrder;
