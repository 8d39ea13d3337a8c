// The database has a thread of its own, so that a slow or hung disk stalls nothing else.

import { parentThread, serveThread, type WorkerSetup, wasm } from "@keymoot/sdk/internal";
import { AuditTable } from "./audit.ts";
import { keyCalls } from "./keys.ts";
import { policyCalls } from "./policies.ts";
import { sqliteStorage } from "./sqlite.ts";

export interface StoreSetup extends WorkerSetup {
  identity: string;
  server: number;
  folder: string;
}

function createStore({ module, cluster, identity, server, folder }: StoreSetup) {
  wasm.initSync({ module });
  const { db, migrate } = sqliteStorage(folder);
  let audit: AuditTable;

  return {
    /** Comes before every other call. */
    async open(): Promise<void> {
      await migrate();
      audit = await AuditTable.open(db, new wasm.Core(cluster), wasm.Identity.parse(identity), server);
    },
    close: () => db.destroy(),

    ...keyCalls(db),
    ...policyCalls(db),
    appendAudit: (...args: Parameters<AuditTable["append"]>) => audit.append(...args),
    readAudit: (...args: Parameters<AuditTable["read"]>) => audit.read(...args),
  };
}

export type StoreApi = ReturnType<typeof createStore>;

serveThread(parentThread(), createStore);
