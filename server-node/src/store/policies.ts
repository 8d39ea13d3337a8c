import type { Database, Tables } from "./database.ts";

/** The newest policy, as the JSON of its signed order, if its number is above `known`. */
export async function loadPolicy(db: Database, known: number): Promise<string | undefined> {
  const newer = db.selectFrom("policies").select("signed").where("number", ">", known);
  return (await newer.orderBy("number", "desc").limit(1).executeTakeFirst())?.signed;
}

/** Refuses a policy that is not the newest. The caller holds the lock that keeps other replicas out. */
export async function addPolicy(db: Database, policy: Tables["policies"]): Promise<"superseded" | undefined> {
  if (await loadPolicy(db, policy.number - 1)) return "superseded";
  await db.insertInto("policies").values(policy).execute();
  return undefined;
}
