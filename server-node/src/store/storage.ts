import { sql } from "kysely";
import type { Database, Storage, StorePlace } from "./database.ts";
import { migrate } from "./migrations/index.ts";
import { postgresStorage } from "./postgres.ts";
import { sqliteStorage } from "./sqlite.ts";

export function openStorage(place: StorePlace): Storage {
  return "postgres" in place ? postgresStorage(place.postgres) : sqliteStorage(place.folder);
}

/** Brings the tables up to date, wholly or not at all. */
export function upgrade({ db, engine, beginExclusive }: Storage): Promise<void> {
  return transact(db, beginExclusive, (connection) => migrate(connection, engine));
}

/** A transaction that starts with a statement of the engine's own, which Kysely's cannot. */
export function transact<T>(db: Database, begin: string, work: (db: Database) => Promise<T>): Promise<T> {
  return db.connection().execute(async (connection) => {
    try {
      await sql.raw(begin).execute(connection);
      const result = await work(connection);
      await sql`COMMIT`.execute(connection);
      return result;
    } catch (error) {
      // This fails only if the transaction has ended already.
      await sql`ROLLBACK`.execute(connection).catch(() => {});
      throw error;
    }
  });
}
