// The server's tables, and the migrations that bring an older database up to them.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Kysely, type Migration, Migrator, SqliteDialect } from "kysely";
import Sqlite from "libsql";

/** One key in one epoch. */
export interface KeyEpoch {
  name: string;
  version: number;
  epoch: number;
}

export interface Tables {
  /** Every attempt at key generation. `share` is encrypted, and `certificate` comes after it. In base64. */
  keys: KeyEpoch & { share: string | null; certificate: string | null };
  /** Every policy that was in force, as the JSON of its signed order. */
  policies: { number: number; signed: string };
  audit: { position: number; time: number; principal: string; key: string; detail: string; hash: string };
  /** One row: the signed head of the audit log. */
  audit_head: { id: number; length: number; hash: string; signature: string };
  quotas: { counter: string; used: number; resets: number };
}

export type Database = Kysely<Tables>;

const MIGRATIONS: Record<string, Migration> = {
  "0001": {
    async up({ schema }) {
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
      await schema
        .createTable("audit")
        .addColumn("position", "integer", (column) => column.primaryKey())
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
    },
  },
};

/** Opens the database in `folder`, and creates both if need be, for their owner's eyes only. */
export async function openDatabase(folder: string): Promise<Database> {
  const path = join(folder, "keymoot.db");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(path, "", { flag: "a", mode: 0o600 });
  const sqlite = new Sqlite(path);
  // A commit returns only when it is on the disk.
  sqlite.exec(
    "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST",
  );

  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database: sqlite }) });
  // SQLite can roll back a change of schema, though Kysely does not count on it.
  const { error } = await db.connection().execute(async (connection) => {
    sqlite.exec("BEGIN IMMEDIATE");
    const result = await new Migrator({
      db: connection,
      provider: { getMigrations: async () => MIGRATIONS },
    }).migrateToLatest();
    sqlite.exec(result.error ? "ROLLBACK" : "COMMIT");
    return result;
  });
  if (error) throw error;
  return db;
}
