import { type Kysely, sql } from "kysely";
import type { Engine } from "../database.ts";

export async function up(db: Kysely<unknown>, engine: Engine): Promise<void> {
  await db.schema
    .createTable("mail")
    .addColumn("sender", "bigint")
    .addColumn("slot", "text")
    .addColumn("time", "bigint")
    .addColumn("sealed", "text")
    .addPrimaryKeyConstraint("mail_pk", ["sender", "slot"])
    .execute();
  // Messages hold pieces of shares, which should not live on in archives of the write-ahead log.
  if (engine === "postgres") await sql`ALTER TABLE mail SET UNLOGGED`.execute(db);
}
