import type { Kysely } from "kysely";

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("trials")
    .addColumn("name", "text")
    .addColumn("version", "bigint")
    .addColumn("epoch", "bigint")
    .addColumn("peer", "bigint")
    .addColumn("slot", "bigint")
    .addColumn("state", "text")
    .addPrimaryKeyConstraint("trials_pk", ["name", "version", "epoch", "peer", "slot"])
    .execute();
}
