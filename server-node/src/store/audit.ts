import { KeymootError } from "@keymoot/sdk";
import {
  type AuditRow,
  chainHash,
  messageOf,
  type Params,
  type Result,
  type wasm,
} from "@keymoot/sdk/internal";
import type { Database } from "./database.ts";
import { type Charge, charge, type Shortfall } from "./quotas.ts";

const MAX_GROUP = 1000;
/** A page looks at this many positions and returns about this much, so that writers never wait long. */
const PAGE = { positions: 10_000, rows: 2000, characters: 1 << 20 };
/** More than a usual entry takes on the disk. */
const PROBE = { position: -1, time: 0, principal: "", key: "", detail: " ".repeat(16_384), hash: "" };

export interface NewEntry {
  principal: string;
  key: string;
  detail: string;
}

interface Waiting {
  entry?: NewEntry;
  charge?: Charge;
  deadline: number;
  resolve(shortfall: Shortfall | undefined): void;
  reject(error: unknown): void;
}

/** The hash-chained log. Entries that arrive during one commit share the next. */
export class AuditTable {
  readonly #db: Database;
  readonly #sign: (length: number, hash: string) => wasm.AuditHead;
  readonly #waiting: Waiting[] = [];
  #head: wasm.AuditHead;
  #committing = false;

  private constructor(
    db: Database,
    head: wasm.AuditHead,
    sign: (length: number, hash: string) => wasm.AuditHead,
  ) {
    this.#db = db;
    this.#head = head;
    this.#sign = sign;
  }

  /**
   * The chain goes on from the stored head, not from the last row, and only if this server signed that
   * head. So whoever can edit the database, but lacks the identity, never gets an edit signed.
   */
  static async open(
    db: Database,
    core: wasm.Core,
    identity: wasm.Identity,
    server: number,
  ): Promise<AuditTable> {
    const sign = (length: number, hash: string): wasm.AuditHead => core.signAuditHead(identity, length, hash);
    const { length, hash, signature } = sign(0, core.auditStart(server));
    const insert = db.insertInto("audit_head").values({ id: 0, length, hash, signature });
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
    const stored = await db
      .selectFrom("audit_head")
      .select(["length", "hash", "signature"])
      .executeTakeFirstOrThrow();
    try {
      core.verifyAuditHead({ ...stored, server });
    } catch (cause) {
      const message =
        "the audit log's head is not signed by this server: the database is another server's, or was edited";
      throw new KeymootError("DAMAGED_DATA", message, { cause });
    }
    return new AuditTable(db, { ...stored, server }, sign);
  }

  /**
   * Resolves once the entry, and the charge to its quotas, are on the disk. If a quota has no room,
   * neither is written. With no entry, it only tests that the disk can be written. After
   * `deadline` the caller has given up and will send no share, so the entry is dropped if it still can be.
   */
  append(entry?: NewEntry, charge?: Charge, deadline = Infinity): Promise<Shortfall | undefined> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ entry, charge, deadline, resolve, reject });
      if (this.#committing) return;
      this.#committing = true;
      setImmediate(() => void this.#drain());
    });
  }

  async read({ start, principal, key, from, to }: Params<"audit">): Promise<Result<"audit">> {
    const head = this.#head;
    const end = Math.min(start + PAGE.positions, head.length);
    let query = this.#db.selectFrom("audit").where("position", ">=", start).where("position", "<", end);
    if (principal !== undefined) query = query.where("principal", "=", principal);
    if (key !== undefined) query = query.where("key", "=", key);
    if (from !== undefined) query = query.where("time", ">=", from);
    if (to !== undefined) query = query.where("time", "<", to);
    query = query.orderBy("position");

    // Entries differ a thousandfold in size, so see where the page ends before fetching it.
    const sizes = await query
      .select(({ fn }) => ["position", fn<number>("length", ["detail"]).as("size")])
      .limit(PAGE.rows + 1)
      .execute();
    let total = 0;
    const overflow = sizes.find(({ size }, i) => {
      total += size;
      return i === PAGE.rows || (i > 0 && total > PAGE.characters);
    });
    const next = overflow?.position ?? end;
    return { head, next, rows: await query.where("position", "<", next).selectAll().execute() };
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      const group = this.#waiting.splice(0, MAX_GROUP);
      try {
        const { head, shortfalls } = await this.#db.transaction().execute((db) => this.#write(db, group));
        this.#head = head;
        for (const [i, { resolve }] of group.entries()) resolve(shortfalls[i]);
      } catch (error) {
        // SQLite's errors are not native ones, and would lose their message on the way to another thread.
        for (const { reject } of group) reject(new Error(messageOf(error)));
      }
    }
    this.#committing = false;
  }

  async #write(
    db: Database,
    group: Waiting[],
  ): Promise<{ head: wasm.AuditHead; shortfalls: (Shortfall | undefined)[] }> {
    // A transaction that reads before it writes cannot wait for the lock, so one with quotas writes first.
    const ours = db.updateTable("audit_head").where("hash", "=", this.#head.hash);
    if (group.some(({ charge }) => charge)) await ours.set({ id: 0 }).execute();

    const [time, rows, shortfalls] = [Date.now(), [] as AuditRow[], [] as (Shortfall | undefined)[]];
    let { length, hash } = this.#head;
    for (const { entry, charge: due } of group) {
      const shortfall = due && (await charge(db, due, time));
      shortfalls.push(shortfall);
      if (!entry || shortfall) continue;
      const row = { ...entry, position: length++, time };
      hash = chainHash(hash, row);
      rows.push({ ...row, hash });
    }

    const head = this.#sign(length, hash);
    const { numUpdatedRows } = await ours
      .set({ length, hash, signature: head.signature })
      .executeTakeFirstOrThrow();
    if (numUpdatedRows !== 1n) throw new Error("another process has changed the head of the audit log");
    if (rows.length > 0) await db.insertInto("audit").values(rows).execute();
    // SQLite skips an update that changes nothing, so the head alone would not show that the disk is full.
    if (group.some(({ entry }) => !entry)) {
      await db.insertInto("audit").values(PROBE).execute();
      await db.deleteFrom("audit").where("position", "=", PROBE.position).execute();
    }
    if (group.some(({ deadline }) => Date.now() > deadline)) throw new Error("the store was too slow");
    return { head, shortfalls };
  }
}
