// A trial is a check whose failure tells a peer about one bit of a long-lived authentication key. Each
// holds one of the peer's slots from before its verdict exists, and only passing gives that back. So
// neither a crash nor many replicas at once can let a peer fail more trials than it has slots.

import type { Result } from "@keymoot/sdk/internal";
import { type ExpressionBuilder, sql } from "kysely";
import type { Database, KeyEpoch, Tables } from "./database.ts";

const MAX_TRIALS = 16;
/** The other slots are kept for a refresh, which lifts a bar but may need a trial of the barred peer to do it. */
const FOR_REQUESTS = 12;
/** In place of a peer, in the row that marks an epoch as restored. */
const NO_PEER = 0;

export interface Trial extends KeyEpoch {
  peer: number;
  slot: number;
}

export type Purpose = "request" | "order";

export type Bar = Result<"status">["bars"][number];

/** What the store offers for trials. */
export function trialCalls(db: Database) {
  return {
    /** The trial, or nothing if the peer may have none. */
    bookTrial: (key: KeyEpoch, peer: number, purpose: Purpose) => book(db, key, peer, purpose),
    async settleTrial(trial: Trial, passed: boolean): Promise<void> {
      const isIt = (row: ExpressionBuilder<Tables, "trials">) => row.and(trial);
      if (passed) await db.deleteFrom("trials").where(isIt).execute();
      else await db.updateTable("trials").set("state", "failed").where(isIt).execute();
    },
    /** Of one epoch of a key, or of all. */
    loadBars: (key?: KeyEpoch) => loadBars(db, key),
  };
}

/** Records that whatever came after a backup is unknown, for each epoch in it. */
export async function markRestored(db: Database): Promise<void> {
  await sql`
    INSERT INTO trials (name, version, epoch, peer, slot, state)
    SELECT name, version, epoch, ${sql.lit(NO_PEER)}, 0, 'restored' FROM keys WHERE share IS NOT NULL
    ON CONFLICT DO NOTHING`.execute(db);
}

/** Only once the epoch's share is gone. */
export async function dropTrials(db: Database, { name, version, epoch }: KeyEpoch): Promise<void> {
  await db
    .deleteFrom("trials")
    .where((row) => row.and({ name, version, epoch }))
    .execute();
}

async function book(
  db: Database,
  { name, version, epoch }: KeyEpoch,
  peer: number,
  purpose: Purpose,
): Promise<Trial | undefined> {
  const bars = await loadBars(db, { name, version, epoch });
  if (purpose === "request" && bars.some((bar) => bar.peer === peer)) return undefined;
  for (let slot = 0; slot < (purpose === "request" ? FOR_REQUESTS : MAX_TRIALS); slot++) {
    const trial = { name, version, epoch, peer, slot };
    const { numInsertedOrUpdatedRows } = await db
      .insertInto("trials")
      .values({ ...trial, state: "open" })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirstOrThrow();
    if (numInsertedOrUpdatedRows === 1n) return trial;
  }
  return undefined;
}

async function loadBars(db: Database, key?: KeyEpoch): Promise<Bar[]> {
  const filter = key ? { name: key.name, version: key.version, epoch: key.epoch } : {};
  const rows = await db
    .selectFrom("trials")
    .select(["name", "version", "epoch", "peer", "state"])
    .select(({ fn }) => fn.countAll<number>().as("trials"))
    .where((row) => row.and(filter))
    .groupBy(["name", "version", "epoch", "peer", "state"])
    .orderBy("peer")
    .execute();
  return rows.flatMap(({ trials, state, ...bar }): Bar[] => {
    if (state !== "open") return [{ ...bar, cause: state }];
    return trials >= FOR_REQUESTS ? [{ ...bar, cause: "unsettled" }] : [];
  });
}
