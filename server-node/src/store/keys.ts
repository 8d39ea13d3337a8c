import { KeymootError } from "@keymoot/sdk";
import type { Database, KeyEpoch } from "./database.ts";

export interface StoredKey extends KeyEpoch {
  share: Uint8Array | undefined;
  certificate: Uint8Array | undefined;
}

/** What the store offers for keys. */
export function keyCalls(db: Database) {
  return {
    loadKeys: () => loadKeys(db),
    addAttempt: (key: KeyEpoch) => addAttempt(db, key),
    saveShare: (key: KeyEpoch, share: Uint8Array) => fillIn(db, key, "share", share),
    saveCertificate: (key: KeyEpoch, certificate: Uint8Array) => fillIn(db, key, "certificate", certificate),
  };
}

async function loadKeys(db: Database): Promise<StoredKey[]> {
  const bytes = (text: string | null): Uint8Array | undefined =>
    text ? new Uint8Array(Buffer.from(text, "base64")) : undefined;
  const rows = await db.selectFrom("keys").selectAll().execute();
  return rows.map((row) => ({ ...row, share: bytes(row.share), certificate: bytes(row.certificate) }));
}

async function addAttempt(db: Database, { name, version, epoch }: KeyEpoch): Promise<void> {
  await db.insertInto("keys").values({ name, version, epoch }).execute();
}

/** Each of the two is written once. That is what stops a server from signing twice in one epoch. */
async function fillIn(
  db: Database,
  { name, version, epoch }: KeyEpoch,
  column: "share" | "certificate",
  bytes: Uint8Array,
): Promise<void> {
  const { numUpdatedRows } = await db
    .updateTable("keys")
    .set(column, Buffer.from(bytes).toString("base64"))
    .where((row) => row.and({ name, version, epoch }))
    .where(column, "is", null)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n && column === "share") {
    throw new KeymootError("CONFLICT", `epoch ${epoch} of key ${name} has a share already`);
  }
}
