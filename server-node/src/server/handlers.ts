// What the server does for each call, once it knows who is calling.

import { KeymootError } from "@keymoot/sdk";
import { hasCode, type Method, type Params, type Result } from "@keymoot/sdk/internal";
import { attachment, compute, withdraw } from "../joint/handlers.ts";
import { authorize } from "../policy/authorize.ts";
import type { Caller } from "./caller.ts";
import { evaluate } from "./evaluate.ts";
import { createKey, refreshKey, setKeyState } from "./key-orders.ts";
import type { Services } from "./services.ts";

export type Handlers = {
  [M in Exclude<Method, "hello" | "lane">]: (
    services: Services,
    caller: Caller,
    params: Params<M>,
  ) => Promise<Result<M>>;
};

export const HANDLERS: Handlers = {
  evaluate,
  compute,
  withdraw,
  attachment,

  ping: async ({ hall }) => ({ instance: hall.instance }),

  async status({ audit, cluster, policies, hall }, caller) {
    // Other servers ask often, and only to compare policies.
    const problem = caller.server === undefined ? await audit.problem() : undefined;
    const bars = (caller.server === undefined && !problem && (await hall.trials.bars())) || [];
    const { number, digest } = policies.current;
    return { problem, policy: { number, digest }, description: cluster.number, bars, time: Date.now() };
  },

  keys: ({ keys }, _, { name }) => keys.report(name),

  cluster: async ({ cluster }, _, { after }) => (cluster.number > after ? { cluster } : {}),

  async certify({ keys }, _, { certificate }) {
    await keys.certify(certificate);
    return {};
  },

  // An order carries its own authority, so anyone whom the server knows may bring one.
  async createKey(services, caller, params) {
    return {
      certificate: await logRefusal(services, caller, "create-key", () => createKey(services, params)),
    };
  },

  async refreshKey(services, caller, params) {
    return {
      certificate: await logRefusal(services, caller, "refresh-key", () => refreshKey(services, params)),
    };
  },

  async setKeyState(services, caller, { order }) {
    await logRefusal(services, caller, "set-key-state", () => setKeyState(services, order));
    return {};
  },

  async setPolicy(services, caller, { order }) {
    await logRefusal(services, caller, "set-policy", () => services.policies.adopt(order, caller.name));
    return {};
  },

  async setCluster(services, caller, { cluster, trial }) {
    const { clusters } = services;
    await logRefusal<unknown>(services, caller, "set-cluster", () =>
      trial ? clusters.check(cluster) : clusters.adopt(cluster, caller.name),
    );
    return {};
  },

  async getPolicy(services, caller) {
    if (caller.server === undefined) await requireAuditor(services, caller);
    return { order: services.policies.current.order };
  },

  async audit(services, caller, params) {
    await requireAuditor(services, caller);
    return services.store.readAudit(params);
  },

  async peer({ post }, { server }, params) {
    if (server === undefined) throw new KeymootError("DENIED", "only the cluster's servers may send this");
    await post.deliver(server, params);
    return {};
  },
};

async function requireAuditor(services: Services, caller: Caller): Promise<void> {
  if (caller.administrator) return;
  const question = { operation: "audit", key: "*" } as const;
  await logRefusal(services, caller, "audit", async () =>
    authorize(services.policies.current.policy, caller, question, Date.now()),
  );
}

async function logRefusal<T>(
  { audit }: Services,
  caller: Caller,
  operation: string,
  act: () => Promise<T>,
): Promise<T> {
  try {
    return await act();
  } catch (error) {
    // Servers that relay a policy to one another often lose the race, which is no news.
    if (
      hasCode(error, "DENIED", "WRONG_CLUSTER") ||
      (hasCode(error, "CONFLICT") && caller.server === undefined)
    ) {
      await audit.denied(
        { principal: caller.name, key: "", operation, access: `${Math.floor(Date.now() / 60_000)}` },
        error,
      );
    }
    throw error;
  }
}
