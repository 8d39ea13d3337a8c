import * as v from "valibot";
import type { AuditHead, Member } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError, messageOf, type PlainError } from "../errors.ts";
import type { Failures } from "../net/failures.ts";
import type { Link } from "../net/link.ts";
import type { AuditRow, Params } from "../net/protocol.ts";
import { type Time, toMilliseconds } from "../records/selection.ts";
import { counted } from "../text.ts";
import { AUDIT_DETAIL, type AuditDetail, chainHash } from "./entry.ts";

export interface AuditFilter {
  principal?: string;
  key?: string;
  /** When the access happened, half-open. */
  from?: Time;
  to?: Time;
  signal?: AbortSignal;
}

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

/** A server whose log could not be read. */
export interface Unreached extends PlainError {
  server: number;
}

export interface LogCheck {
  server: number;
  /** Save it, and pass it to a later check. */
  head: AuditHead;
  /** Empty if the log is whole. */
  problems: string[];
}

const MAX_PROBLEMS = 20;
/** Entries further apart than this are two accesses, so that one server cannot move a row far in time. */
const SAME_ACCESS_MS = 120_000;

/** Reads the servers' audit logs. It takes an administrator, or the `audit` right. */
export class Audit {
  readonly #client: Client;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
  }

  /** The accesses that match, oldest first. */
  async query(filter: AuditFilter = {}): Promise<{ accesses: AuditAccess[]; unreached: Unreached[] }> {
    const { principal, key, signal } = filter;
    const [from, to] = (["from", "to"] as const).map((end) =>
      filter[end] === undefined ? undefined : toMilliseconds(filter[end], () => `\`${end}\``),
    );
    const merged = new Map<string, AuditAccess[]>();
    await this.#client.catchUp(signal);
    const { failures } = await this.#client.quorum.survey(async (link) => {
      const seen = new Map<string, number>();
      for await (const { rows } of pages(link, { principal, key, from, to }, signal)) {
        for (const row of rows) merge(merged, seen, link.id, row);
      }
    });
    return {
      unreached: this.#unreached(failures, signal),
      accesses: [...merged.values()].flat().sort((a, b) => a.time - b.time),
    };
  }

  /** Recomputes every log's chain up to its signed head, and checks that it extends any `saved` head. */
  async verify({ saved = [], signal }: { saved?: AuditHead[]; signal?: AbortSignal } = {}): Promise<{
    logs: LogCheck[];
    unreached: Unreached[];
  }> {
    await this.#client.catchUp(signal);
    const { cluster, core } = this.#client;
    const isIn = ({ servers }: { servers: Member[] }, head: AuditHead): boolean =>
      servers.some(({ id }) => id === head.server);
    // The log of a server that has left is out of reach.
    const hasLeft = (head: AuditHead): boolean =>
      !isIn(cluster, head) && (cluster.former ?? []).some((roster) => isIn(roster, head));
    for (const head of saved) if (!hasLeft(head)) core.verifyAuditHead(head);
    const { answers, failures } = await this.#client.quorum.survey((link) =>
      this.#check(
        link,
        saved.filter(({ server }) => server === link.id),
        signal,
      ),
    );
    return { unreached: this.#unreached(failures, signal), logs: [...answers.values()] };
  }

  async #check(link: Link, saved: AuditHead[], signal?: AbortSignal): Promise<LogCheck> {
    const { core } = this.#client;
    const problems: string[] = [];
    const report = (problem: string): void => void (problems.length < MAX_PROBLEMS && problems.push(problem));
    const missing = (from: number, to: number): void =>
      report(to - from === 1 ? `entry ${from} is missing` : `entries ${from} to ${to - 1} are missing`);
    let [position, hash] = [0, core.auditStart(link.id)];
    let head!: AuditHead;

    for await (const page of pages(link, {}, signal)) {
      head ??= page.head;
      for (const row of page.rows.filter(({ position }) => position < head.length)) {
        if (row.position !== position) missing(position, row.position);
        else if (chainHash(hash, row) !== row.hash) report(`entry ${position} was changed`);
        // Going on from the stored hash finds later faults too.
        [position, hash] = [row.position + 1, /^[0-9a-f]{64}$/.test(row.hash) ? row.hash : hash];
        if (saved.some((old) => old.length === position && old.hash !== hash)) {
          report(
            `the first ${counted(position, "entry", "entries")} are not those of the saved head: the log was rewritten`,
          );
        }
      }
    }

    try {
      core.verifyAuditHead({ ...head, server: link.id });
    } catch (error) {
      report(messageOf(error));
    }
    if (position < head.length) missing(position, head.length);
    else if (hash !== head.hash) report("the entries do not lead to the signed head: the log was rewritten");
    for (const { length } of saved.filter(({ length }) => length > head.length)) {
      report(
        `the log was cut short: it has ${counted(head.length, "entry", "entries")}, and the saved head has ${length}`,
      );
    }
    return { server: link.id, head, problems };
  }

  #unreached(failures: Failures, signal?: AbortSignal): Unreached[] {
    signal?.throwIfAborted();
    const { quorum } = this.#client;
    if (failures.size === quorum.links.length) quorum.require(quorum.threshold, failures);
    return [...failures].map(([server, error]) => ({ ...error.toJSON(), server }));
  }
}

/** A log as it stood at the first page, so that a busy server cannot keep its reader for ever. */
async function* pages(link: Link, filter: Omit<Params<"audit">, "start">, signal?: AbortSignal) {
  let end: number | undefined;
  for (let start = 0; end === undefined || start < end; ) {
    const page = await link.call("audit", { ...filter, start }, { signal });
    end ??= page.head.length;
    const inOrder = page.rows.every(
      ({ position }, i) => position > (page.rows[i - 1]?.position ?? start - 1) && position < page.next,
    );
    if (!Number.isSafeInteger(end) || !inOrder || (page.next <= start && start < end)) {
      throw new KeymootError("PEER_MISBEHAVED", "sent its log out of order");
    }
    yield page;
    start = page.next;
  }
}

/**
 * Entries merge only if they agree on what was asked, so one server cannot alter another's row. And
 * only across servers: a client that repeats a request gets a row each time, however it labels them.
 */
function merge(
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
function claimOf({
  outcome,
  note,
  file,
  elements,
  keyVersion,
  inputs,
  recipient,
  address,
}: Omit<AuditDetail, "version" | "access">): string {
  return JSON.stringify([
    outcome,
    outcome === "denied" || note,
    file,
    elements,
    keyVersion,
    inputs,
    recipient,
    address,
  ]);
}
