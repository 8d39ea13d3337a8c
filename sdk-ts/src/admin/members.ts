// Drafting the description of a cluster with other servers, or another threshold.

import type { ClusterDescription } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { checkServerIds } from "../cluster.ts";
import { KeymootError, messageOf } from "../errors.ts";
import { loadJointModule } from "../joint/module.ts";
import { keysIn } from "../keys.ts";
import { nameServers } from "../text.ts";
import { holdersOf, nextEpoch, settledHoldings, stateOf } from "./holdings.ts";

/** Room for the refreshes that may still be run while a description waits for its signatures. */
const SPARE_EPOCHS = 100;

export interface MemberChange {
  /** The ids of the servers that leave. They need not be up. */
  remove?: number[];
  /** Each gets an id that no server has had. */
  add?: { url: string; identity: string }[];
  threshold?: number;
  signal?: AbortSignal;
}

/** The next description, unsigned. It throws if any key could not be moved to it. */
export async function draftCluster(client: Client, change: MemberChange): Promise<ClusterDescription> {
  const { remove = [], add = [], signal } = change;
  const reports = await settledHoldings(client, "t", signal);
  const { cluster, core } = client;
  checkServerIds(cluster, remove);
  const { threshold = cluster.threshold } = change;
  if (remove.length + add.length === 0 && threshold === cluster.threshold)
    throw new KeymootError("INVALID_INPUT", "this changes neither the servers nor the threshold");

  const all = [...reports.values()];
  const keys = keysIn(all);
  const outgoing = {
    threshold: cluster.threshold,
    servers: cluster.servers,
    keys: keys.map(({ info }) => info.fingerprint),
    until: nextEpoch(client, all) + SPARE_EPOCHS,
  };
  const former = [...(cluster.former ?? []), outgoing];
  const lastId = Math.max(...former.flatMap(({ servers }) => servers.map(({ id }) => id)));
  const staying = cluster.servers.filter(({ id }) => !remove.includes(id));
  const servers = [...staying, ...add.map(({ url, identity }, i) => ({ id: lastId + 1 + i, url, identity }))];
  const next = { ...cluster, number: cluster.number + 1, threshold, servers, former, signatures: [] };
  if (!(Number.isInteger(threshold) && threshold >= 2 && threshold <= servers.length))
    throw new KeymootError(
      "INVALID_INPUT",
      "the threshold must be a whole number, at least 2 and at most the number of servers",
    );

  const silent = staying.map(({ id }) => id).filter((id) => !reports.has(id));
  if (silent.length > 0) {
    const message = `moving a key takes every server that stays, and there is no answer from ${nameServers(silent)}`;
    throw new KeymootError("NO_QUORUM", message, { servers: silent });
  }
  for (const { info, certificate } of keys.filter((key) => stateOf(all, key.info).state !== "destroyed")) {
    const stranded = (why: string): KeymootError =>
      new KeymootError(
        "CONFLICT",
        `version ${info.version} of key ${info.name} could not be moved: ${why}. Nothing has changed`,
      );
    const dealers = holdersOf(reports, info).filter((id) => !remove.includes(id));
    const needed = core.thresholdOf(certificate);
    if (dealers.length < needed)
      throw stranded(
        `that takes ${needed} sound shares on servers that stay, and they have ${dealers.length}`,
      );
    if (info.kind !== "gladius") continue;
    const { checkGladiusCluster } = await loadJointModule();
    try {
      checkGladiusCluster(threshold, servers.length);
    } catch (error) {
      throw stranded(messageOf(error));
    }
  }
  // Clients hear of the change from these.
  if (staying.length < cluster.threshold)
    throw new KeymootError("INVALID_INPUT", `at least ${cluster.threshold} servers must stay in one change`);
  return next;
}
