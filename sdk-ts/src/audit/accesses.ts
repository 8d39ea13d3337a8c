// Merging the servers' entries into accesses.

import * as v from "valibot";
import type { AuditRow } from "../net/protocol.ts";
import { AUDIT_DETAIL, type AuditDetail } from "./entry.ts";

/** Entries further apart than this are two accesses, so that one server cannot move a row far in time. */
const SAME_ACCESS_MS = 120_000;

/** One access, merged from the logs of all the servers that saw it. */
export interface AuditAccess extends Omit<AuditDetail, "version" | "access"> {
  /** When the first server logged it. */
  time: number;
  principal: string;
  key: string;
  /** The servers that released a share or carried out the order. The outcome is `denied` only if none did. */
  servers: number[];
  deniedBy: number[];
}

/**
 * Entries merge only if they agree on what was asked, so one server cannot alter another's row. And
 * only across servers: a client that repeats a request gets a row each time, however it labels them.
 */
export function merge(
  merged: Map<string, AuditAccess[]>,
  seen: Map<string, number>,
  server: number,
  row: AuditRow,
): void {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), AUDIT_DETAIL), row.detail);
  const unreadable: AuditDetail = {
    version: 1,
    access: `${server}/${row.position}`,
    operation: "unknown",
    outcome: "released",
    note: `entry ${row.position} of server ${server} is unreadable: run audit verify`,
  };
  const { version: _, access, ...detail } = parsed.success ? parsed.output : unreadable;
  const { time, principal, key } = row;
  const denied = detail.outcome === "denied";

  const asked = JSON.stringify([access, principal, key, detail.operation, detail.reason]);
  const repeat = seen.get(asked) ?? 0;
  seen.set(asked, repeat + 1);
  const id = `${repeat} ${asked}`;
  const rivals = merged.get(id) ?? [];
  merged.set(id, rivals);

  // A denial records less than a release, so only like outcomes can be compared.
  const agrees = (rival: AuditAccess): boolean =>
    Math.abs(rival.time - time) <= SAME_ACCESS_MS &&
    (denied !== (rival.outcome === "denied") || claimOf(rival) === claimOf(detail));
  let entry = rivals.find(agrees);
  if (!entry) {
    entry = { time, principal, key, ...detail, servers: [], deniedBy: [] };
    rivals.push(entry);
  } else if (entry.outcome === "denied" && !denied) {
    const { outcome, note, file, elements, keyVersion } = detail;
    Object.assign(entry, { outcome, note, file, elements, keyVersion });
  }
  entry.time = Math.min(entry.time, time);
  const list = denied ? entry.deniedBy : entry.servers;
  list.push(server);
  list.sort((a, b) => a - b);
}

/** Servers may word one refusal differently. */
function claimOf(detail: Omit<AuditDetail, "version" | "access">): string {
  const { outcome, note, file, elements, keyVersion, inputs, recipient, address } = detail;
  const why = outcome === "denied" || note;
  return JSON.stringify([outcome, why, file, elements, keyVersion, inputs, recipient, address]);
}
