import { messageOf, type Params, type Result, type wasm } from "@keymoot/sdk/internal";
import { AuditChain, type Author, type NewEntry } from "./audit-chain.ts";
import type { Database, Storage } from "./database.ts";

const MAX_GROUP = 1000;
/** A page looks at this many positions and returns about this much, so that writers never wait long. */
const PAGE = { positions: 10_000, rows: 2000, characters: 1 << 20 };
/** More than a usual entry takes on the disk. */
const PROBE = { position: -1, time: 0, principal: "", key: "", detail: " ".repeat(16_384), hash: "" };

/** A change that is committed with an entry. If it gives a refusal, it has changed nothing. */
export type Change<Refusal> = (db: Database, now: number) => Promise<Refusal | undefined>;

interface Waiting {
  entry?: NewEntry;
  change?: Change<unknown>;
  deadline: number;
  resolve(refusal: unknown): void;
  reject(error: unknown): void;
}

/** The audit log. Entries that arrive during one commit share the next. */
export class AuditTable {
  readonly #db: Database;
  /** Whether other replicas write to it too. */
  readonly #shared: boolean;
  readonly #chain: AuditChain;
  readonly #waiting: Waiting[] = [];
  #head: wasm.AuditHead;
  #committing = false;

  private constructor({ db, engine }: Storage, chain: AuditChain, head: wasm.AuditHead) {
    this.#db = db;
    this.#shared = engine === "postgres";
    this.#chain = chain;
    this.#head = head;
  }

  static async open(storage: Storage, author: Author): Promise<AuditTable> {
    const chain = new AuditChain(storage.db, author);
    return new AuditTable(storage, chain, await chain.open(storage.db));
  }

  /**
   * Resolves once the entry and its change are on the disk, or with the change's refusal, and then
   * neither is written. With no entry, it only tests that the disk can be written. After `deadline`
   * the caller has given up and will send no share, so the entry is dropped if it still can be.
   */
  append<Refusal>(
    entry?: NewEntry,
    change?: Change<Refusal>,
    deadline = Infinity,
  ): Promise<Refusal | undefined> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ entry, change, deadline, resolve, reject });
      if (this.#committing) return;
      this.#committing = true;
      setImmediate(() => void this.#drain());
    });
  }

  async read({ start, principal, key, from, to }: Params<"audit">): Promise<Result<"audit">> {
    const head = this.#shared ? await this.#chain.head(this.#db) : this.#head;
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
        const { head, refusals } = await this.#db.transaction().execute((db) => this.#write(db, group));
        this.#head = head;
        for (const [i, { resolve }] of group.entries()) resolve(refusals[i]);
      } catch (error) {
        // SQLite's errors are not native ones, and would lose their message on the way to another thread.
        for (const { reject } of group) reject(new Error(messageOf(error)));
      }
    }
    this.#committing = false;
  }

  async #write(db: Database, group: Waiting[]): Promise<{ head: wasm.AuditHead; refusals: unknown[] }> {
    // Changes read before they write, and in SQLite such a transaction cannot wait for the lock.
    const locking = this.#shared || group.some(({ change }) => change);
    const previous = locking ? await this.#chain.lock(db, this.#head) : this.#head;

    const [time, entries, refusals] = [Date.now(), [] as NewEntry[], [] as unknown[]];
    for (const { entry, change } of group) {
      const refusal = change && (await change(db, time));
      refusals.push(refusal);
      if (entry && !refusal) entries.push(entry);
    }
    const head = await this.#chain.extend(db, previous, entries, time);

    // SQLite skips an update that changes nothing, so the head alone would not show that the disk is full.
    if (group.some(({ entry }) => !entry)) {
      await db.insertInto("audit").values(PROBE).execute();
      await db.deleteFrom("audit").where("position", "=", PROBE.position).execute();
    }
    if (group.some(({ deadline }) => Date.now() > deadline)) throw new Error("the store was too slow");
    return { head, refusals };
  }
}
