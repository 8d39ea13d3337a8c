// Drafting the description of a cluster with other servers, or another threshold.

import type { ClusterDescription } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { latestEpochs } from "../keys.ts";
import { nameServers } from "../text.ts";
import { holdersOf, stateOf, surveyHoldings } from "./holdings.ts";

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
  const reports = await surveyHoldings(client, undefined, "t", signal);
  const { cluster, core } = client;
  const stranger = remove.find((id) => !cluster.servers.some((server) => server.id === id));
  if (stranger !== undefined)
    throw new KeymootError("INVALID_INPUT", `the cluster has no server ${stranger}`);
  const { threshold = cluster.threshold } = change;
  if (remove.length + add.length === 0 && threshold === cluster.threshold)
    throw new KeymootError("INVALID_INPUT", "this changes neither the servers nor the threshold");

  const former = [...(cluster.former ?? []), { threshold: cluster.threshold, servers: cluster.servers }];
  const lastId = Math.max(...former.flatMap(({ servers }) => servers.map(({ id }) => id)));
  const staying = cluster.servers.filter(({ id }) => !remove.includes(id));
  const servers = [...staying, ...add.map(({ url, identity }, i) => ({ id: lastId + 1 + i, url, identity }))];
  const next = { ...cluster, number: cluster.number + 1, threshold, servers, former, signatures: [] };
  if (!(threshold >= 2 && threshold <= servers.length))
    throw new KeymootError(
      "INVALID_INPUT",
      "the threshold must be at least 2, and at most the number of servers",
    );

  const silent = staying.map(({ id }) => id).filter((id) => !reports.has(id));
  if (silent.length > 0) {
    const message = `moving a key takes every server that stays, and there is no answer from ${nameServers(silent)}`;
    throw new KeymootError("NO_QUORUM", message, { servers: silent });
  }
  const all = [...reports.values()];
  for (const { info, certificate } of latestEpochs(all.flatMap(({ keys }) => keys))) {
    const [dealers, needed] = [
      holdersOf(reports, info).filter((id) => !remove.includes(id)),
      core.thresholdOf(certificate),
    ];
    if (dealers.length < needed && stateOf(all, info).state !== "destroyed") {
      throw new KeymootError(
        "CONFLICT",
        `version ${info.version} of key ${info.name} could not be moved: that takes ${needed} sound shares on ` +
          `servers that stay, and they have ${dealers.length}. Nothing has changed`,
      );
    }
  }
  // A key may still be made before the servers take up the change.
  if (staying.length < cluster.threshold)
    throw new KeymootError("INVALID_INPUT", `at least ${cluster.threshold} servers must stay in one change`);
  return next;
}
