// Fetching the servers' logs, a page at a time, so that no server can keep its reader for ever.

import type { AuditHead } from "../../wasm/keymoot.js";
import { KeymootError } from "../errors.ts";
import type { Failures } from "../net/failures.ts";
import type { Link } from "../net/link.ts";
import type { AuditRow, Params, Result } from "../net/protocol.ts";
import type { Quorum } from "../net/quorum.ts";
import { counted } from "../text.ts";

/** Any log may take this long, and this much more for each entry that the cluster can be believed to hold. */
const PATIENCE_MS = { log: 300_000, entry: 1 };

export interface LogOptions {
  /** How long a server may take over its log. By default five minutes, and more as the servers' logs grow. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** A log as it stood at its first page. Nothing in it has been checked but the order of its rows. */
export interface Log {
  head: AuditHead;
  pages: AsyncIterable<AuditRow[]>;
}

/** Gives every server's log to `read`. */
export async function readLogs<A>(
  quorum: Quorum,
  filter: Omit<Params<"audit">, "start">,
  { signal, timeoutMs }: LogOptions,
  read: (log: Log) => Promise<A>,
): Promise<{ answers: Map<number, A>; failures: Failures }> {
  const pageAt = (link: Link, start: number) => link.call("audit", { ...filter, start }, { signal });
  const firsts = await quorum.survey((link) => pageAt(link, 0));
  const lengths = Array.from(firsts.answers.values(), ({ head }) => head.length);
  const allowedMs = timeoutMs ?? patienceFor(quorum, lengths);
  return quorum.survey(async (link) => {
    const first = firsts.answers.get(link.id);
    if (!first) throw firsts.failures.get(link.id);
    const pages = pagesOf(first, (start) => pageAt(link, start), allowedMs);
    return read({ head: { ...first.head, server: link.id }, pages });
  });
}

/**
 * A liar can sign a head of any length, but the `t`th longest is no longer than an honest one. A request that
 * was served is in `t` logs, so there have been fewer than `n` times that many.
 */
function patienceFor({ links, threshold }: Quorum, lengths: number[]): number {
  const believed = lengths.toSorted((a, b) => b - a)[threshold - 1] ?? 0;
  return PATIENCE_MS.log + PATIENCE_MS.entry * links.length * believed;
}

async function* pagesOf(
  first: Result<"audit">,
  pageAt: (start: number) => Promise<Result<"audit">>,
  allowedMs: number,
): AsyncGenerator<AuditRow[]> {
  const [end, giveUpAt] = [first.head.length, performance.now() + allowedMs];
  for (let start = 0; ; ) {
    const { rows, next } = start === 0 ? first : await pageAt(start);
    const inOrder = rows.every(
      ({ position }, i) => position > (rows[i - 1]?.position ?? start - 1) && position < next,
    );
    if (!inOrder || (next <= start && start < end))
      throw new KeymootError("PEER_MISBEHAVED", "sent its log out of order");
    yield rows;
    if (next >= end) return;
    if (performance.now() > giveUpAt) {
      const claimed = counted(end, "entry", "entries");
      const seconds = Math.round(allowedMs / 1000);
      throw new KeymootError("UNAVAILABLE", `it claims ${claimed}, and had not sent them after ${seconds} s`);
    }
    start = next;
  }
}
