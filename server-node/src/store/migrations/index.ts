// The steps that bring an older database up to date, one file each. A step that has been released never
// changes. Each runs on SQLite and on PostgreSQL: use `text` (base64 for bytes) and `bigint`, which is
// read as a number from both.

import { type Kysely, Migrator } from "kysely";
import type { Database, Engine } from "../database.ts";
import { up as tables } from "./0001-tables.ts";
import { up as keyStates } from "./0003-key-states.ts";

const STEPS: Record<string, (db: Kysely<unknown>, engine: Engine) => Promise<void>> = {
  "0001": tables,
  "0003": keyStates,
};

export async function migrate(db: Database, engine: Engine): Promise<void> {
  const migrations = Object.fromEntries(
    Object.entries(STEPS).map(([name, step]) => [name, { up: (db: Kysely<unknown>) => step(db, engine) }]),
  );
  const migrator = new Migrator({ db, provider: { getMigrations: async () => migrations } });
  const { error } = await migrator.migrateToLatest();
  if (error) throw error;
}
