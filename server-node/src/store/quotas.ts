import { createHash } from "node:crypto";
import type { Meter } from "../policy/authorize.ts";
import type { Database } from "./database.ts";

export interface Charge {
  elements: number;
  /** Sets of quotas. The first in which all have room is charged. */
  ways: Meter[][];
}

/** The quota that stands in the way the shortest time. With no `retryAfterMs`, the request never fits. */
export interface Shortfall {
  meter: Meter;
  retryAfterMs?: number;
}

/** A quota's period starts at its first use, and starts again at the first use after that has run out. */
export async function charge(
  db: Database,
  { elements, ways }: Charge,
  now: number,
): Promise<Shortfall | undefined> {
  const shortfalls: Required<Shortfall>[] = [];
  for (const meters of ways) {
    const counters = [];
    for (const meter of meters) {
      const row = await db
        .selectFrom("quotas")
        .selectAll()
        .where("counter", "=", rowKey(meter))
        .where("resets", ">", now)
        .executeTakeFirst();
      counters.push({
        meter,
        used: (row?.used ?? 0) + elements,
        resets: row?.resets ?? now + meter.periodMs,
      });
    }
    const [longest] = counters
      .filter(({ meter, used }) => elements > 0 && used > meter.limit)
      .map(({ meter, resets }) => ({
        meter,
        retryAfterMs: elements > meter.limit ? Number.MAX_VALUE : resets - now,
      }))
      .sort((a, b) => b.retryAfterMs - a.retryAfterMs);
    if (longest) {
      shortfalls.push(longest);
      continue;
    }
    for (const { meter, used, resets } of counters) {
      const insert = db.insertInto("quotas").values({ counter: rowKey(meter), used, resets });
      await insert
        .onConflict((conflict) => conflict.column("counter").doUpdateSet({ used, resets }))
        .execute();
    }
    return undefined;
  }
  const [shortest] = shortfalls.sort((a, b) => a.retryAfterMs - b.retryAfterMs);
  return shortest?.retryAfterMs === Number.MAX_VALUE ? { meter: shortest.meter } : shortest;
}

/** PostgreSQL cannot index a long name, and a rule's labels can make one. */
function rowKey({ counter }: Meter): string {
  return counter.length <= 600 ? counter : createHash("sha256").update(counter).digest("hex");
}
