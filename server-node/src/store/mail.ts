import type { Database, Tables } from "./database.ts";

/** What the store offers for messages that reach one replica and are meant for another. */
export function mailCalls(db: Database) {
  return {
    /** Of one sender's messages, only the newest `most` are kept. */
    async leaveMail(mail: Tables["mail"], most: number): Promise<void> {
      await db
        .insertInto("mail")
        .values(mail)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      const theirs = db.selectFrom("mail").select("slot").where("sender", "=", mail.sender);
      await db
        .deleteFrom("mail")
        .where("sender", "=", mail.sender)
        .where("slot", "not in", theirs.orderBy("time", "desc").limit(most))
        .execute();
    },

    async collectMail(sender: number, slot: string): Promise<string | undefined> {
      const mail = db.deleteFrom("mail").where((row) => row.and({ sender, slot }));
      return (await mail.returning("sealed").executeTakeFirst())?.sealed;
    },

    async discardMail(before: number): Promise<void> {
      await db.deleteFrom("mail").where("time", "<", before).execute();
    },
  };
}
