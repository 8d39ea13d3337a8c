import type { KeyInfo } from "../../wasm/keymoot.js";
import { isCircuitKind } from "../circuits/keys.ts";
import type { Client } from "../client.ts";
import type { PlainError } from "../errors.ts";
import { asFailure } from "../net/failures.ts";
import type { Result } from "../net/protocol.ts";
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
  /** The number of the cluster description that it runs with. */
  description?: number;
  /** Each in the latest epoch that this server has. */
  keys?: HeldKey[];
}

export interface HeldKey extends KeyStatus {
  /** The server's share does not open. */
  damaged: boolean;
  /**
   * The servers that this one will not compute with until the key is refreshed: they `failed` a check, or
   * too many checks were cut short and are `unsettled`.
   */
  barred?: { server: number; cause: "failed" | "unsettled" }[];
  /** The share came from a backup, so the server may have forgotten a bar. */
  restored?: boolean;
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
    const { problem, policy, description, bars, time } = await link.call("status", {}, options);
    const latencyMs = Math.round(performance.now() - asked);
    const clockOffsetMs = Math.round(time - Date.now() + latencyMs / 2);
    return { problem, policy, description, latencyMs, clockOffsetMs, held, bars };
  });
  signal?.throwIfAborted();
  const servers = cluster.servers.map(({ id, url }): ServerStatus => {
    const answer = answers.get(id);
    if (!answer) return { id, url, error: failures.get(id)?.toJSON() };
    const { held, bars, ...report } = answer;
    try {
      const holdings = checkHoldings(client, held);
      const keys = holdings.keys.map((key) => ({
        ...statusOf(client, [holdings], key),
        damaged: key.damaged,
        ...barsOn(key.info, bars),
      }));
      return { id, url, ...report, keys };
    } catch (error) {
      return { id, url, error: asFailure(error).toJSON() };
    }
  });
  const serving = servers.filter(({ error, problem }) => !error && !problem).length;
  return { cluster: cluster.id, threshold: cluster.threshold, serving, servers };
}

function barsOn(
  { name, kind, version, epoch }: KeyInfo,
  all: Result<"status">["bars"],
): Pick<HeldKey, "barred" | "restored"> {
  if (!isCircuitKind(kind)) return {};
  const bars = all.filter((bar) => bar.name === name && bar.version === version && bar.epoch === epoch);
  return {
    barred: bars.flatMap(({ peer, cause }) => (cause === "restored" ? [] : { server: peer, cause })),
    restored: bars.some(({ cause }) => cause === "restored"),
  };
}
