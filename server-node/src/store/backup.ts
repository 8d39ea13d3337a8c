// A backup is lines of JSON, the same from either engine: a header, one line for each row, and a MAC.

import { createHmac, timingSafeEqual } from "node:crypto";
import { KeymootError } from "@keymoot/sdk";
import { counted } from "@keymoot/sdk/internal";
import * as v from "valibot";
import { entryOf } from "../server/audit-log.ts";
import { derivedKey } from "../server/derived-key.ts";
import { AuditChain, type Author } from "./audit-chain.ts";
import type { Database, Storage, Tables } from "./database.ts";
import { lastStep, migrate, tableNames } from "./migrations/index.ts";
import { transact } from "./storage.ts";
import { markRestored } from "./trials.ts";

const FORMAT = "keymoot-backup";
const VERSION = 1;
const ROWS_AT_ONCE = 200;

/** Whether each table is backed up. */
const KEPT: Record<keyof Tables, boolean> = {
  keys: true,
  key_states: true,
  policies: true,
  clusters: true,
  audit: true,
  audit_head: true,
  quotas: true,
  trials: true,
  mail: false,
};

const HEADER = v.object({ cluster: v.string(), server: v.number(), time: v.string(), schema: v.string() });
export type BackupHeader = v.InferOutput<typeof HEADER>;

/** The server that a backup belongs to. */
export interface Owner extends Author {
  cluster: string;
}

/** Gives `write` the lines of a backup of one moment. The server may be running. */
export function backUp(
  { db, beginSnapshot }: Storage,
  owner: Owner,
  write: (lines: AsyncIterable<string>) => Promise<void>,
): Promise<{ entries: number }> {
  return transact(db, beginSnapshot, async (db) => {
    const schema = await lastStep(db);
    if (schema === undefined) throw new KeymootError("INVALID_INPUT", "no server has used this database");
    const { length } = await new AuditChain(db, owner).head(db);
    const header = { cluster: owner.cluster, server: owner.server, time: new Date().toISOString(), schema };
    await write(authenticated(owner, contents(db, header)));
    return { entries: length };
  });
}

/**
 * Fills a database that has no tables, wholly or not at all, and logs that it did. `read` is called
 * twice, so that nothing in a backup is acted on before all of it has been checked.
 */
export async function restore(
  { db, engine, beginExclusive }: Storage,
  owner: Owner,
  read: () => AsyncIterable<string>,
): Promise<BackupHeader & { entries: number }> {
  const header = await scan(owner, read());
  return transact(db, beginExclusive, async (db) => {
    if ((await lastStep(db)) !== undefined)
      throw new KeymootError("CONFLICT", "a server has used this database: restore into a new, empty one");
    await migrate(db, engine, header.schema);

    let [table, rows] = ["audit" as keyof Tables, [] as never[]];
    const flush = async (): Promise<void> => {
      if (rows.length > 0) await db.insertInto(table).values(rows.splice(0)).execute();
    };
    await scan(owner, read(), async (line) => {
      const [name, row] = JSON.parse(line) as [keyof Tables, never];
      if (name !== table || rows.length === ROWS_AT_ONCE) await flush();
      table = name;
      rows.push(row);
    });
    await flush();
    await migrate(db, engine);
    await markRestored(db);

    const chain = new AuditChain(db, owner);
    const head = await chain.head(db);
    const entry = entryOf({
      principal: `server ${owner.server}`,
      key: "",
      operation: "restore",
      outcome: "done",
      access: head.hash,
      note: `from the backup of ${header.time}, with ${counted(head.length, "entry", "entries")}; any later ones are lost`,
    });
    await chain.extend(db, head, [entry], Date.now());
    return { ...header, entries: head.length };
  });
}

async function* contents(db: Database, header: BackupHeader): AsyncGenerator<unknown> {
  yield { format: FORMAT, version: VERSION, ...header };
  const present = await tableNames(db);
  for (const table of Object.keys(KEPT) as (keyof Tables)[]) {
    if (!KEPT[table] || !present.includes(table)) continue;
    for await (const row of db.selectFrom(table).selectAll().stream(ROWS_AT_ONCE)) yield [table, row];
  }
}

async function* authenticated({ identity }: Owner, values: AsyncIterable<unknown>): AsyncGenerator<string> {
  const mac = createHmac("sha256", derivedKey(identity, "backup/v1"));
  for await (const value of values) {
    // Some readers of lines end one at these two characters.
    const line = `${JSON.stringify(value).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")}\n`;
    mac.update(line);
    yield line;
  }
  yield `${JSON.stringify({ mac: mac.digest("hex") })}\n`;
}

/** Reads a backup to its end, and throws unless this server wrote exactly that. */
async function scan(
  owner: Owner,
  lines: AsyncIterable<string>,
  onRow?: (line: string) => Promise<void>,
): Promise<BackupHeader> {
  const mac = createHmac("sha256", derivedKey(owner.identity, "backup/v1"));
  let header: BackupHeader | undefined;
  let last: string | undefined;
  for await (const line of lines) {
    if (last !== undefined) mac.update(`${last}\n`);
    last = line;
    if (!header) header = readHeader(line, owner);
    else if (line.startsWith("[")) await onRow?.(line);
  }
  const [expected, found] = [
    Buffer.from(JSON.stringify({ mac: mac.digest("hex") })),
    Buffer.from(last ?? ""),
  ];
  if (header && expected.length === found.length && timingSafeEqual(expected, found)) return header;
  throw new KeymootError("DAMAGED_DATA", "the backup is cut short or changed, or another identity made it");
}

function readHeader(line: string, { cluster, server }: Owner): BackupHeader {
  const start = v.looseObject({ format: v.literal(FORMAT), version: v.number() });
  const first = v.safeParse(v.pipe(v.string(), v.parseJson(), start), line);
  if (first.success && first.output.version !== VERSION)
    throw new KeymootError("UNSUPPORTED_VERSION", "the backup is from a newer version of Keymoot");
  const { success, output } = v.safeParse(HEADER, first.output);
  if (!first.success || !success) throw new KeymootError("DAMAGED_DATA", "this is not a Keymoot backup");
  if (output.cluster !== cluster) throw new KeymootError("WRONG_CLUSTER", "the backup is another cluster's");
  if (output.server !== server)
    throw new KeymootError(
      "INVALID_INPUT",
      `the backup is server ${output.server}'s, not server ${server}'s`,
    );
  return output;
}
