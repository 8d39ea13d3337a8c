// What the servers say that they hold, as far as signatures bear it out.

import type { KeyInfo, KeyState, Order, StateOrder } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { type CertifiedKey, type KeyReport, keysIn, reportsMissing } from "../keys.ts";
import type { Result } from "../net/protocol.ts";

/** How far one server's word can raise the next epoch. Without a limit, a liar could use them all up. */
const MAX_EPOCH_LEAD = 1000;

export interface KeyStatus extends KeyInfo {
  state: KeyState;
  /** False while its shares date from before a change of the servers or the threshold. */
  moved: boolean;
}

/** One server's report. */
export interface Holdings extends KeyReport {
  keys: (CertifiedKey & { damaged: boolean })[];
  states: (StateOrder & { order: Order })[];
  /** The highest at which a run was begun. */
  epoch: number;
}

export function checkHoldings({ core, keys }: Client, report: Result<"keys">): Holdings {
  const states = report.states.flatMap((unchecked) => {
    try {
      const { order } = core.authorizeOrder(unchecked);
      return "setKeyState" in order.action ? { ...order.action.setKeyState, order } : [];
    } catch (cause) {
      throw new KeymootError("PEER_MISBEHAVED", "sent an order that its administrators did not sign", {
        cause,
      });
    }
  });
  const held = keys.verify(report.certificates);
  return {
    keys: held.map((key) => ({ ...key, damaged: report.damaged.includes(key.info.fingerprint) })),
    states,
    epoch: report.epoch,
    partial: report.partial,
  };
}

/** The servers that have a sound share of a key in its epoch. */
export function holdersOf(reports: Map<number, Holdings>, { fingerprint, epoch }: KeyInfo): number[] {
  const holds = ({ keys }: Holdings): boolean =>
    keys.some(({ info, damaged }) => info.fingerprint === fingerprint && info.epoch === epoch && !damaged);
  return [...reports].flatMap(([id, report]) => (holds(report) ? id : []));
}

export function statusOf(
  { core }: Client,
  reports: Holdings[],
  { info, certificate }: CertifiedKey,
): KeyStatus {
  return { ...info, state: stateOf(reports, info).state, moved: !core.isFormer(certificate) };
}

/** The latest order on the state of one version. */
export function stateOf(
  reports: Holdings[],
  key: KeyInfo,
): Pick<StateOrder, "number" | "state"> & { order?: Order } {
  const orders = reports
    .flatMap(({ states }) => states)
    .filter(({ name, version }) => name === key.name && version === key.version);
  return orders.sort((a, b) => b.number - a.number)[0] ?? { number: 0, state: "active" };
}

/** An epoch that no server has used. An honest one that leads by more is caught up with in later attempts. */
export function nextEpoch({ cluster }: Client, reports: Holdings[]): number {
  const claims = reports.map(({ epoch }) => epoch).sort((a, b) => b - a);
  const believed = Math.min(claims[0] ?? 0, (claims[cluster.threshold - 1] ?? 0) + MAX_EPOCH_LEAD);
  const used = Math.max(believed, ...reports.flatMap(({ keys }) => keys.map(({ info }) => info.epoch)));
  return Math.max(used + 1, cluster.former?.at(-1)?.until ?? 0);
}

/** The reports on one key, or on all, by server. It throws unless `needed` servers give one. */
export async function surveyHoldings(
  client: Client,
  name: string | undefined,
  needed: "t" | "all",
  signal?: AbortSignal,
): Promise<Map<number, Holdings>> {
  await client.catchUp(signal);
  const { cluster, quorum } = client;
  const { answers, failures } = await quorum.survey(async (link) => {
    const holdings = checkHoldings(client, await link.call("keys", { name }, { signal, timeoutMs: 10_000 }));
    return {
      ...holdings,
      keys: holdings.keys.filter(({ info }) => name === undefined || info.name === name),
    };
  });
  signal?.throwIfAborted();
  const enough = answers.size + reportsMissing(cluster, [...answers.values()]);
  quorum.require(needed === "t" ? enough : quorum.links.length, failures);
  return answers;
}

/** Offers a certificate to every server, for those that missed the end of its run. */
export async function relay(
  { quorum }: Client,
  certificate: Uint8Array,
  signal?: AbortSignal,
): Promise<void> {
  await quorum.survey((link) => link.call("certify", { certificate }, { signal }));
}

/** The reports on every key, once the servers that missed the end of a run have been told of it. */
export async function settledHoldings(
  client: Client,
  needed: "t" | "all",
  signal?: AbortSignal,
): Promise<Map<number, Holdings>> {
  const reports = await surveyHoldings(client, undefined, needed, signal);
  const keys = keysIn(reports.values());
  const unsettled = keys.filter(({ info }) => holdersOf(reports, info).length < reports.size);
  for (const { certificate } of unsettled) await relay(client, certificate, signal);
  return unsettled.length > 0 ? surveyHoldings(client, undefined, needed, signal) : reports;
}
