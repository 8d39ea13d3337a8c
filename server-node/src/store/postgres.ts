import { createRequire } from "node:module";
import { Socket } from "node:net";
import { Kysely, PostgresDialect } from "kysely";
import type { Storage, Tables } from "./database.ts";

/** Any number will do, as long as every replica uses the same. */
const SCHEMA_LOCK = 0x6b6d6f6f74;
/** A replica that hangs while it holds the audit log's head is cut off after this, and the rest go on. */
const ABANDONED_MS = 5000;
/** A connection that is silent for this long is taken to be dead. */
const SILENCE_MS = 60_000;

/** A commit must be on the disk before a share is sent. Stronger settings, for standbys, are left alone. */
const SESSION = `
  SET idle_in_transaction_session_timeout = ${ABANDONED_MS};
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;
const PATIENT = "SET LOCAL idle_in_transaction_session_timeout = 0";

/** The database at `url`, which all the replicas of one server share. */
export function postgresStorage(url: string): Storage {
  // Loaded here, so that a server on SQLite does not pay for them.
  const require = createRequire(import.meta.url);
  const pg: typeof import("pg") = require("pg");
  const Cursor: typeof import("pg-cursor") = require("pg-cursor");
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    application_name: "keymoot",
    max: 5,
    connectionTimeoutMillis: 5000,
    types,
    stream: socketWithDeadline,
    onConnect: (client) => client.query(SESSION),
  });
  // A lost connection fails the query that is using it, and the pool makes another.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));

  return {
    db: new Kysely<Tables>({ dialect: new PostgresDialect({ pool, cursor: Cursor }) }),
    engine: "postgres",
    beginExclusive: `BEGIN; ${PATIENT}; DO $$ BEGIN PERFORM pg_advisory_xact_lock(${SCHEMA_LOCK}); END $$`,
    beginSnapshot: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${PATIENT}`,
  };
}

/** TCP alone would wait a quarter of an hour for a host that has vanished. */
function socketWithDeadline(): Socket {
  const socket = new Socket();
  return socket.setTimeout(SILENCE_MS, () => socket.destroy(new Error("the database does not answer")));
}
