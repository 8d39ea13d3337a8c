import type { Database } from "./database.ts";

/** What the store offers for policies. */
export function policyCalls(db: Database) {
  return {
    async loadPolicy(): Promise<string | undefined> {
      const newest = db.selectFrom("policies").select("signed").orderBy("number", "desc").limit(1);
      return (await newest.executeTakeFirst())?.signed;
    },

    async savePolicy(number: number, signed: string): Promise<void> {
      await db.insertInto("policies").values({ number, signed }).execute();
    },
  };
}
