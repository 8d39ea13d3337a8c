import type { Client } from "../client.ts";
import type { PlainError } from "../errors.ts";
import { asFailure } from "../net/failures.ts";
import { checkHoldings, type KeyStatus, statusOf } from "./holdings.ts";

const TIMEOUT_MS = 3000;

export interface ServerStatus {
  id: number;
  url: string;
  /** Why the server gave no report. The fields below are then absent. */
  error?: PlainError;
  /** Why the server, though it answers, will not release shares. */
  problem?: string;
  latencyMs?: number;
  /** How far its clock is ahead of this machine's. */
  clockOffsetMs?: number;
  policy?: { number: number; digest: string };
  /** Each in the latest epoch that this server has. `damaged`: its share does not open. */
  keys?: (KeyStatus & { damaged: boolean })[];
}

export interface ClusterStatus {
  cluster: string;
  threshold: number;
  /** How many servers answer and are healthy. */
  serving: number;
  servers: ServerStatus[];
}

export async function surveyStatus(client: Client, signal?: AbortSignal): Promise<ClusterStatus> {
  await client.catchUp(signal);
  const { quorum, cluster } = client;
  const options = { signal, timeoutMs: TIMEOUT_MS };
  const { answers, failures } = await quorum.survey(async (link) => {
    const held = await link.call("keys", {}, options);
    const asked = performance.now();
    const { problem, policy, time } = await link.call("status", {}, options);
    const latencyMs = Math.round(performance.now() - asked);
    const clockOffsetMs = Math.round(time - Date.now() + latencyMs / 2);
    return { problem, policy, latencyMs, clockOffsetMs, held };
  });
  signal?.throwIfAborted();
  const servers = cluster.servers.map(({ id, url }): ServerStatus => {
    const answer = answers.get(id);
    if (!answer) return { id, url, error: failures.get(id)?.toJSON() };
    const { held, ...report } = answer;
    try {
      const holdings = checkHoldings(client, held);
      const keys = holdings.keys.map((key) => ({
        ...statusOf(client, [holdings], key),
        damaged: key.damaged,
      }));
      return { id, url, ...report, keys };
    } catch (error) {
      return { id, url, error: asFailure(error).toJSON() };
    }
  });
  const serving = servers.filter(({ error, problem }) => !error && !problem).length;
  return { cluster: cluster.id, threshold: cluster.threshold, serving, servers };
}
