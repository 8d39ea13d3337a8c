import type { ThreadPool } from "@keymoot/sdk/internal";
import type { AuditLog } from "./audit-log.ts";
import type { Context } from "./context.ts";
import type { CryptoApi } from "./crypto-worker.ts";
import type { KeyShelf } from "./key-shelf.ts";
import type { PolicyKeeper } from "./policy-keeper.ts";
import type { PostOffice } from "./post-office.ts";

/** The parts of a running server, as its handlers see them. */
export interface Services extends Context {
  audit: AuditLog;
  policies: PolicyKeeper;
  keys: KeyShelf;
  post: PostOffice;
  crypto: ThreadPool<CryptoApi>;
  /** Key generations in progress, by the key's name. */
  generating: Map<string, AbortController>;
}
