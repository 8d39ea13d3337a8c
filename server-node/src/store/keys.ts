import { KeymootError } from "@keymoot/sdk";
import type { Database, KeyEpoch, Tables } from "./database.ts";
import { dropTrials } from "./trials.ts";

export interface StoredKey extends KeyEpoch {
  share: Uint8Array | undefined;
  certificate: Uint8Array | undefined;
}

export type StoredState = Tables["key_states"];

/** What the store offers for keys. */
export function keyCalls(db: Database) {
  return {
    loadKeys: (name?: string, known: KeyEpoch[] = []) => loadKeys(db, name, known),
    /** False if the epoch is taken. */
    addAttempt: (key: KeyEpoch) => addAttempt(db, key),
    saveShare: (key: KeyEpoch, share: Uint8Array) => saveShare(db, key, share),
    saveCertificate: (key: KeyEpoch, certificate: Uint8Array) =>
      change(db, key, { certificate: Buffer.from(certificate).toString("base64") }),
    dropShare: (key: KeyEpoch) => change(db, key, { share: null }),
    /** The row stays, so that the epoch stays used. */
    async dropEpoch(key: KeyEpoch): Promise<void> {
      await change(db, key, { share: null, certificate: null });
      await dropTrials(db, key);
    },
    addKeyState: (state: StoredState) => addKeyState(db, state),
  };
}

/** Of one name, or of all. Both lists are oldest first. A share that is `known` and still there comes empty. */
async function loadKeys(
  db: Database,
  name: string | undefined,
  known: KeyEpoch[],
): Promise<{ keys: StoredKey[]; states: StoredState[] }> {
  const bytes = (text: string | null): Uint8Array | undefined =>
    text === null ? undefined : new Uint8Array(Buffer.from(text, "base64"));
  const filter = name === undefined ? {} : { name };
  const rows = await db
    .selectFrom("keys")
    .select(["name", "version", "epoch", "certificate"])
    .select((row) => {
      const isKnown = row.or(known.map((key) => row.and({ ...key }))).and("share", "is not", null);
      return row.case().when(isKnown).then("").else(row.ref("share")).end().as("share");
    })
    .where((row) => row.and(filter))
    .orderBy("epoch")
    .execute();
  return {
    keys: rows.map((row) => ({ ...row, share: bytes(row.share), certificate: bytes(row.certificate) })),
    states: await db
      .selectFrom("key_states")
      .selectAll()
      .where((row) => row.and(filter))
      .orderBy("number")
      .execute(),
  };
}

async function addAttempt(db: Database, { name, version, epoch }: KeyEpoch): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await db
    .insertInto("keys")
    .values({ name, version, epoch })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return numInsertedOrUpdatedRows === 1n;
}

async function addKeyState(db: Database, state: StoredState): Promise<void> {
  const { numInsertedOrUpdatedRows } = await db
    .insertInto("key_states")
    .values(state)
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  if (numInsertedOrUpdatedRows !== 1n)
    throw new KeymootError("CONFLICT", `another order on the state of key ${state.name} came first`);
}

async function change(
  db: Database,
  { name, version, epoch }: KeyEpoch,
  columns: Partial<Tables["keys"]>,
): Promise<void> {
  await db
    .updateTable("keys")
    .set(columns)
    .where((row) => row.and({ name, version, epoch }))
    .execute();
}

/** A share is written once. That is what stops a server from signing twice in one epoch. */
async function saveShare(db: Database, { name, version, epoch }: KeyEpoch, share: Uint8Array): Promise<void> {
  const { numUpdatedRows } = await db
    .updateTable("keys")
    .set("share", Buffer.from(share).toString("base64"))
    .where((row) => row.and({ name, version, epoch }))
    .where("share", "is", null)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n)
    throw new KeymootError("CONFLICT", `epoch ${epoch} of key ${name} has a share already`);
}
