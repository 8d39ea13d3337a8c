import type { ClusterDescription } from "@keymoot/sdk";
import type { Link, Remote, wasm } from "@keymoot/sdk/internal";
import type { FastifyBaseLogger } from "fastify";
import type { StoreApi } from "../store/worker.ts";

/**
 * What every part of a running server has to hand. `cluster`, `core` and `peers` are replaced when the
 * cluster changes, so read them when they are needed.
 */
export interface Context {
  id: number;
  cluster: ClusterDescription;
  core: wasm.Core;
  identity: wasm.Identity;
  store: Remote<StoreApi>;
  /** Whether other processes may be serving as this server, from the same store. */
  replicated: boolean;
  /** The other servers. */
  peers: Link[];
  log: FastifyBaseLogger;
}
