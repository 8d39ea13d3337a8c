// The database has a thread of its own, so that a slow or hung disk stalls nothing else.

import { type Params, parentThread, serveThread, type WorkerSetup, wasm } from "@keymoot/sdk/internal";
import { AuditTable } from "./audit.ts";
import type { NewEntry } from "./audit-chain.ts";
import type { Edition, StorePlace } from "./database.ts";
import { addEdition, loadEdition, type Series } from "./editions.ts";
import { keyCalls } from "./keys.ts";
import { mailCalls } from "./mail.ts";
import { type Charge, charge } from "./quotas.ts";
import { openStorage, upgrade } from "./storage.ts";
import { trialCalls } from "./trials.ts";

export interface StoreSetup extends WorkerSetup {
  identity: string;
  server: number;
  place: StorePlace;
}

function createStore({ module, cluster, identity, server, place }: StoreSetup) {
  wasm.initSync({ module });
  const storage = openStorage(place);
  const { db } = storage;
  let audit: AuditTable;

  return {
    /** Comes before every other call. */
    async open(): Promise<void> {
      const author = { core: new wasm.Core(cluster), identity: wasm.Identity.parse(identity), server };
      await upgrade(storage);
      audit = await AuditTable.open(storage, author);
    },
    close: () => db.destroy(),

    ...keyCalls(db),
    ...mailCalls(db),
    ...trialCalls(db),

    loadEdition: (series: Series, known: number) => loadEdition(db, series, known),
    saveEdition: (entry: NewEntry, series: Series, edition: Edition, deadline?: number) =>
      audit.append(entry, (db) => addEdition(db, series, edition), deadline),

    appendAudit: (entry?: NewEntry, due?: Charge, deadline?: number) =>
      audit.append(entry, due && ((db, now) => charge(db, due, now)), deadline),
    readAudit: (params: Params<"audit">) => audit.read(params),
  };
}

export type StoreApi = ReturnType<typeof createStore>;

serveThread(parentThread(), createStore);
