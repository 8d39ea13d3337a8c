// The server's tables, which are the same in SQLite and in PostgreSQL.

import type { Kysely } from "kysely";

/** One key in one epoch. */
export interface KeyEpoch {
  name: string;
  version: number;
  epoch: number;
}

/** A signed document, as JSON, which replaces those with lower numbers. */
export interface Edition {
  number: number;
  signed: string;
}

export interface Tables {
  /** Every attempt at key generation. `share` is encrypted, and `certificate` comes after it. In base64. */
  keys: KeyEpoch & { share: string | null; certificate: string | null };
  /** Every order that retired, reinstated or destroyed a version of a key, as JSON. */
  key_states: { name: string; version: number; number: number; signed: string };
  /** Every policy that was in force, as the JSON of its signed order. */
  policies: Edition;
  /** Every description of the cluster that the server was handed while it ran. */
  clusters: Edition;
  audit: { position: number; time: number; principal: string; key: string; detail: string; hash: string };
  /** One row: the signed head of the audit log. */
  audit_head: { id: number; length: number; hash: string; signature: string };
  quotas: { counter: string; used: number; resets: number };
  /** Checks of a peer under a key's long-lived secrets, but for those that passed. See trials.ts. */
  trials: KeyEpoch & { peer: number; slot: number; state: "open" | "failed" | "restored" };
  /** Messages from other servers, encrypted, until the replica that runs their protocol collects them. */
  mail: { sender: number; slot: string; time: number; sealed: string };
}

export type Database = Kysely<Tables>;

export const SQLITE_FILE = "keymoot.db";

export type Engine = "sqlite" | "postgres";

/** Where a server's database is: the folder of an SQLite file, or the URL of a PostgreSQL database. */
export type StorePlace = { folder: string } | { postgres: string };

/** A database that connects at its first use, and all that differs between the two engines. */
export interface Storage {
  db: Database;
  engine: Engine;
  /** Starts a transaction that may change the schema. It waits for any other of its kind. */
  beginExclusive: string;
  /** Starts a transaction that reads one moment's state, and holds up no writer. */
  beginSnapshot: string;
}
