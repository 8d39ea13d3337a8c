// Policies and cluster descriptions: signed, numbered documents of which only the newest counts.

import type { Database, Edition } from "./database.ts";

export type Series = "policies" | "clusters";

/** The newest one, if its number is above `known`. */
export async function loadEdition(db: Database, series: Series, known: number): Promise<string | undefined> {
  const newer = db.selectFrom(series).select("signed").where("number", ">", known);
  return (await newer.orderBy("number", "desc").limit(1).executeTakeFirst())?.signed;
}

/** Refuses one that is not the newest. The caller holds the lock that keeps other replicas out. */
export async function addEdition(
  db: Database,
  series: Series,
  edition: Edition,
): Promise<"superseded" | undefined> {
  if (await loadEdition(db, series, edition.number - 1)) return "superseded";
  await db.insertInto(series).values(edition).execute();
  return undefined;
}
