import Sqlite from "libsql";
import type { TestServer } from "./cluster.ts";

/** Runs one statement on a server's database, and returns its rows. A server sees changes when it restarts. */
export function query(server: TestServer, sql: string, ...values: unknown[]) {
  const database = new Sqlite(server.database);
  try {
    return database.prepare(sql).all(values);
  } finally {
    database.close();
  }
}
