import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Kysely, SqliteDialect, sql } from "kysely";
import Sqlite from "libsql";
import type { Storage, Tables } from "./database.ts";
import { migrate } from "./migrations/index.ts";

/** The database in `folder`. Both are created if need be, for their owner's eyes only. */
export function sqliteStorage(folder: string): Storage {
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database: async () => connect(folder) }) });
  return {
    db,
    // SQLite can roll back a change of schema, though Kysely does not count on it.
    migrate: () =>
      db.connection().execute(async (connection) => {
        await sql`BEGIN IMMEDIATE`.execute(connection);
        try {
          await migrate(connection, "sqlite");
        } catch (error) {
          await sql`ROLLBACK`.execute(connection);
          throw error;
        }
        await sql`COMMIT`.execute(connection);
      }),
  };
}

function connect(folder: string): Sqlite.Database {
  const path = join(folder, "keymoot.db");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(path, "", { flag: "a", mode: 0o600 });
  const sqlite = new Sqlite(path);
  // A commit returns only when it is on the disk.
  sqlite.exec(
    "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST",
  );
  return sqlite;
}
