import type { Kysely } from "kysely";

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("clusters")
    .addColumn("number", "bigint", (column) => column.primaryKey())
    .addColumn("signed", "text")
    .execute();
}
