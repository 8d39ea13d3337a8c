// Taking the keys from a cluster's former servers to its present ones.

import type { KeyInfo } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { type ClusterInput, openCluster, sameAuthority } from "../cluster.ts";
import { KeymootError } from "../errors.ts";
import { keysIn } from "../keys.ts";
import { Link } from "../net/link.ts";
import { Quorum } from "../net/quorum.ts";
import { holdersOf, relay, settledHoldings, stateOf, statusOf } from "./holdings.ts";
import type { Admin } from "./index.ts";
import { newestPolicy, policyAt } from "./policies.ts";

export interface MoveOptions {
  /** The new description, with all its signatures. By default, the latest that this client knows of. */
  cluster?: ClusterInput;
  /** Servers that are not to deal, such as one that cheated in the last attempt. They still get shares. */
  without?: number[];
  /** Hears of each key, in its new epoch. */
  onMoved?: (key: KeyInfo) => void;
  signal?: AbortSignal;
}

/** Hands a description to all its servers. Unless all are up and would take it, none gets it. */
export async function installCluster(client: Client, { cluster: given, signal }: MoveOptions): Promise<void> {
  await client.catchUp(signal);
  const { core, cluster } = await openCluster(given ?? client.cluster);
  if (!sameAuthority(client.cluster, cluster))
    throw new KeymootError("WRONG_CLUSTER", "the description is of another cluster, or other administrators");
  // The client itself follows only once the servers have: they may yet refuse.
  const links = cluster.servers.map((server) => new Link(core, client.credentials, server));
  const quorum = new Quorum(links, cluster.threshold, {});
  const everywhere = <A>(ask: (link: Link) => Promise<A>) => quorum.hearFrom("all", ask, signal);
  try {
    await everywhere((link) => link.call("setCluster", { cluster, trial: true }, { signal }));
    // Clients will turn to the new servers at once, so those need the policy first.
    const policies = await everywhere((link) => policyAt(core, link, signal));
    const { order, policy } = newestPolicy(policies.values()) ?? {};
    await everywhere(async (link) => {
      if (order && policies.get(link.id)?.policy.number !== policy?.number)
        await link.call("setPolicy", { order }, { signal });
    });
    await everywhere((link) => link.call("setCluster", { cluster, trial: false }, { signal }));
  } finally {
    quorum.close();
  }
  await client.catchUp(signal);
  if (client.cluster.number < cluster.number)
    throw new KeymootError("NO_QUORUM", "the servers took the description, and then fell silent: try again");
}

/** Operators destroy the old servers on its word, so it resolves only if every server has every key. */
export async function moveKeys(client: Client, admin: Admin, options: MoveOptions): Promise<void> {
  const { without, onMoved, signal } = options;
  const reports = await settledHoldings(client, "all", signal);
  const all = [...reports.values()];
  for (const key of keysIn(all)) {
    const { name, version, fingerprint, state, moved } = statusOf(client, all, key);
    const { order } = stateOf(all, key.info);
    if (order && state === "destroyed") {
      // The new servers must remember it too, or its version could one day be given out again.
      await client.quorum.survey((link) => link.call("setKeyState", { order }, { signal }));
      await relay(client, key.certificate, signal);
    } else if (!moved || holdersOf(reports, key.info).length < reports.size) {
      const draft = await admin.keys.draftRefresh(name, { version, fingerprint, without, signal });
      const made = await admin.apply(admin.sign(draft), { signal });
      if (made.key) onMoved?.(made.key);
    }
  }
}
