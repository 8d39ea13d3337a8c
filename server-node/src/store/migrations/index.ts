// The steps that bring an older database up to date, one file each. A step that has been released never
// changes. Each runs on SQLite and on PostgreSQL: use `text` (base64 for bytes) and `bigint`, which is
// read as a number from both.

import { KeymootError } from "@keymoot/sdk";
import { type Kysely, Migrator } from "kysely";
import type { Database, Engine } from "../database.ts";
import { up as tables } from "./0001-tables.ts";
import { up as keyStates } from "./0003-key-states.ts";
import { up as mail } from "./0004-mail.ts";
import { up as trials } from "./0005-trials.ts";
import { up as clusters } from "./0006-clusters.ts";

const STEPS: Record<string, (db: Kysely<unknown>, engine: Engine) => Promise<void>> = {
  "0001": tables,
  "0003": keyStates,
  "0004": mail,
  "0005": trials,
  "0006": clusters,
};

/** Takes the steps up to `target`, by default all of them. The caller holds a transaction around it. */
export async function migrate(db: Database, engine: Engine, target?: string): Promise<void> {
  for (const step of [target, await lastStep(db)]) {
    if (step !== undefined && !Object.hasOwn(STEPS, step))
      throw new KeymootError("UNSUPPORTED_VERSION", "these tables are from a newer version of Keymoot");
  }
  const migrations = Object.fromEntries(
    Object.entries(STEPS).map(([name, step]) => [name, { up: (db: Kysely<unknown>) => step(db, engine) }]),
  );
  const provider = { getMigrations: async () => migrations };
  const migrator = new Migrator({ db, provider, disableTransactions: true });
  const { error } = await (target === undefined ? migrator.migrateToLatest() : migrator.migrateTo(target));
  if (error) throw error;
}

/** The version of the database's tables, if it has any. */
export async function lastStep(db: Database): Promise<string | undefined> {
  if (!(await tableNames(db)).includes("kysely_migration")) return undefined;
  const steps = db.withTables<{ kysely_migration: { name: string } }>().selectFrom("kysely_migration");
  return (await steps.select("name").orderBy("name", "desc").limit(1).executeTakeFirst())?.name;
}

export async function tableNames(db: Database): Promise<string[]> {
  return (await db.introspection.getTables({ withInternalKyselyTables: true })).map(({ name }) => name);
}
