import type { Kysely } from "kysely";

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("key_states")
    .addColumn("name", "text")
    .addColumn("version", "bigint")
    .addColumn("number", "bigint")
    .addColumn("signed", "text")
    .addPrimaryKeyConstraint("key_states_pk", ["name", "version", "number"])
    .execute();
}
