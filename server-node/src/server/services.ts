import type { ThreadPool } from "@keymoot/sdk/internal";
import type { Hall } from "../joint/hall.ts";
import type { AuditLog } from "./audit-log.ts";
import type { ClusterKeeper } from "./cluster-keeper.ts";
import type { Context } from "./context.ts";
import type { CryptoApi } from "./crypto-worker.ts";
import type { KeyShelf } from "./key-shelf.ts";
import type { Metrics } from "./metrics.ts";
import type { PolicyKeeper } from "./policy-keeper.ts";
import type { PostOffice } from "./post-office.ts";
import type { Traffic } from "./traffic.ts";

/** The parts of a running server, as its handlers see them. */
export interface Services extends Context {
  audit: AuditLog;
  clusters: ClusterKeeper;
  policies: PolicyKeeper;
  keys: KeyShelf;
  post: PostOffice;
  crypto: ThreadPool<CryptoApi>;
  hall: Hall;
  traffic: Traffic;
  metrics?: Metrics;
  /** Generations and refreshes in progress, by the key's name and version. */
  generating: Map<string, AbortController>;
}
