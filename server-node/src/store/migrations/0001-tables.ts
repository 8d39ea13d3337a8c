import type { Kysely } from "kysely";
import type { Engine } from "../database.ts";

export async function up({ schema }: Kysely<unknown>, engine: Engine): Promise<void> {
  await schema
    .createTable("keys")
    .addColumn("name", "text")
    .addColumn("version", "bigint")
    .addColumn("epoch", "bigint")
    .addColumn("share", "text")
    .addColumn("certificate", "text")
    .addPrimaryKeyConstraint("keys_pk", ["name", "version", "epoch"])
    .execute();
  await schema
    .createTable("policies")
    .addColumn("number", "bigint", (column) => column.primaryKey())
    .addColumn("signed", "text")
    .execute();
  // Both types have 64 bits, and SQLite stores the rows in the order of an `integer` key.
  await schema
    .createTable("audit")
    .addColumn("position", engine === "sqlite" ? "integer" : "bigint", (column) => column.primaryKey())
    .addColumn("time", "bigint")
    .addColumn("principal", "text")
    .addColumn("key", "text")
    .addColumn("detail", "text")
    .addColumn("hash", "text")
    .execute();
  await schema
    .createTable("audit_head")
    .addColumn("id", "integer", (column) => column.primaryKey())
    .addColumn("length", "bigint")
    .addColumn("hash", "text")
    .addColumn("signature", "text")
    .execute();
  await schema
    .createTable("quotas")
    .addColumn("counter", "text", (column) => column.primaryKey())
    .addColumn("used", "bigint")
    .addColumn("resets", "bigint")
    .execute();
}
