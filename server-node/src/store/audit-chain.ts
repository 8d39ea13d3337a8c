import { KeymootError } from "@keymoot/sdk";
import { type AuditRow, chainHash, type wasm } from "@keymoot/sdk/internal";
import type { CompiledQuery } from "kysely";
import type { Database } from "./database.ts";

const HEAD = ["length", "hash", "signature"] as const;
const ROWS_AT_ONCE = 32;
const BLANK = { position: 0, time: 0, principal: "", key: "", detail: "", hash: "" };

export interface NewEntry {
  principal: string;
  key: string;
  detail: string;
}

/** The server whose log it is. */
export interface Author {
  core: wasm.Core;
  identity: wasm.Identity;
  server: number;
}

/**
 * The hash chain and its signed head. The chain goes on from the stored head, not from the last row, and
 * only if this server signed that head. So whoever can edit the database, but lacks the identity, never
 * gets an edit signed.
 */
export class AuditChain {
  readonly #author: Author;
  // Every request waits for these, so they are compiled once, and only their values change.
  readonly #lock: CompiledQuery<Omit<wasm.AuditHead, "server">>;
  readonly #move: CompiledQuery;
  readonly #inserts: CompiledQuery[];

  constructor(db: Database, author: Author) {
    this.#author = author;
    const head = db.updateTable("audit_head");
    this.#lock = head.set({ id: 0 }).returning(HEAD).compile();
    this.#move = head.set({ length: 0, hash: "", signature: "" }).where("hash", "=", "").compile();
    this.#inserts = Array.from({ length: ROWS_AT_ONCE }, (_, i) =>
      db
        .insertInto("audit")
        .values(Array(i + 1).fill(BLANK))
        .compile(),
    );
  }

  /** The stored head. A new database gets that of an empty log. */
  async open(db: Database): Promise<wasm.AuditHead> {
    const { core, identity, server } = this.#author;
    const { length, hash, signature } = core.signAuditHead(identity, 0, core.auditStart(server));
    const insert = db.insertInto("audit_head").values({ id: 0, length, hash, signature });
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
    return this.head(db);
  }

  async head(db: Database): Promise<wasm.AuditHead> {
    return this.#verify(await db.selectFrom("audit_head").select(HEAD).executeTakeFirstOrThrow());
  }

  /** Keeps other writers out until the transaction ends, and gives the head, which they may have moved on. */
  async lock(db: Database, known: wasm.AuditHead): Promise<wasm.AuditHead> {
    const [stored] = (await db.executeQuery(this.#lock)).rows;
    if (stored?.hash === known.hash) return known;
    if (!stored || stored.length <= known.length) throw new Error("the audit log was rolled back");
    return this.#verify(stored);
  }

  /** Adds entries after `head`, in the caller's transaction, and gives the new head. */
  async extend(
    db: Database,
    head: wasm.AuditHead,
    entries: NewEntry[],
    time: number,
  ): Promise<wasm.AuditHead> {
    let { length, hash } = head;
    const rows = entries.map(({ principal, key, detail }): AuditRow[keyof AuditRow][] => {
      const position = length++;
      hash = chainHash(hash, { position, time, principal, key, detail });
      return [position, time, principal, key, detail, hash];
    });
    const next = this.#author.core.signAuditHead(this.#author.identity, length, hash);

    const parameters = [length, hash, next.signature, head.hash];
    const { numAffectedRows } = await db.executeQuery({ ...this.#move, parameters });
    if (numAffectedRows !== 1n) throw new Error("another process has changed the head of the audit log");
    while (rows.length > 0) {
      const some = rows.splice(0, ROWS_AT_ONCE);
      await db.executeQuery({
        ...(this.#inserts[some.length - 1] as CompiledQuery),
        parameters: some.flat(),
      });
    }
    return next;
  }

  #verify(stored: Omit<wasm.AuditHead, "server">): wasm.AuditHead {
    const head = { ...stored, server: this.#author.server };
    try {
      this.#author.core.verifyAuditHead(head);
    } catch (cause) {
      const message =
        "the audit log's head is not signed by this server: the database is another server's, or was edited";
      throw new KeymootError("DAMAGED_DATA", message, { cause });
    }
    return head;
  }
}
