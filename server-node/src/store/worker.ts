// The database has a thread of its own, so that a slow or hung disk stalls nothing else.

import { parentThread, serveThread, type WorkerSetup, wasm } from "@keymoot/sdk/internal";
import { AuditTable } from "./audit.ts";
import { type KeyEpoch, openDatabase } from "./database.ts";
import { addAttempt, fillIn, loadKeys } from "./keys.ts";

export interface StoreSetup extends WorkerSetup {
  identity: string;
  server: number;
  folder: string;
}

function createStore({ module, cluster, identity, server, folder }: StoreSetup) {
  wasm.initSync({ module });
  const opening = openDatabase(folder).then(async (db) => ({
    db,
    audit: await AuditTable.open(db, new wasm.Core(cluster), wasm.Identity.parse(identity), server),
  }));
  // The first call reports a failure to open.
  opening.catch(() => {});

  return {
    loadKeys: async () => loadKeys((await opening).db),
    addAttempt: async (key: KeyEpoch) => addAttempt((await opening).db, key),
    saveShare: async (key: KeyEpoch, share: Uint8Array) => fillIn((await opening).db, key, "share", share),
    saveCertificate: async (key: KeyEpoch, certificate: Uint8Array) =>
      fillIn((await opening).db, key, "certificate", certificate),

    async loadPolicy(): Promise<string | undefined> {
      const newest = (await opening).db
        .selectFrom("policies")
        .select("signed")
        .orderBy("number", "desc")
        .limit(1);
      return (await newest.executeTakeFirst())?.signed;
    },
    async savePolicy(number: number, signed: string): Promise<void> {
      await (await opening).db.insertInto("policies").values({ number, signed }).execute();
    },

    appendAudit: async (...args: Parameters<AuditTable["append"]>) => (await opening).audit.append(...args),
    readAudit: async (...args: Parameters<AuditTable["read"]>) => (await opening).audit.read(...args),
    close: async () => (await opening).db.destroy(),
  };
}

export type StoreApi = ReturnType<typeof createStore>;

serveThread(parentThread(), createStore);
