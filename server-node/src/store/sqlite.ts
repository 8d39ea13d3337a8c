import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement } from "kysely";
import Sqlite from "libsql";
import { LRUCache } from "lru-cache";
import { SQLITE_FILE, type Storage, type Tables } from "./database.ts";

/** The database in `folder`. Both are created if need be, for their owner's eyes only. */
export function sqliteStorage(folder: string): Storage {
  return {
    db: new Kysely<Tables>({ dialect: new SqliteDialect({ database: async () => connect(folder) }) }),
    engine: "sqlite",
    beginExclusive: "BEGIN IMMEDIATE",
    beginSnapshot: "BEGIN",
  };
}

function connect(folder: string): SqliteDatabase {
  const path = join(folder, SQLITE_FILE);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(path, "", { flag: "a", mode: 0o600 });
  const sqlite = new Sqlite(path);
  // A commit returns only when it is on the disk.
  sqlite.exec(
    "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST",
  );

  // Kysely prepares a statement at each use, which takes longer than to run it.
  const statements = new LRUCache<string, SqliteStatement>({
    max: 200,
    memoMethod: (text) => sqlite.prepare(text) as SqliteStatement,
  });
  return {
    prepare: (text) => statements.memo(text),
    close: () => void sqlite.close(),
    get inTransaction() {
      return sqlite.inTransaction;
    },
  };
}
