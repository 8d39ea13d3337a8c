// What the key server shares with the SDK. It is no part of the SDK's interface, and changes freely.

export * as jointWasm from "../wasm/joint-server.js";
export * as wasm from "../wasm/keymoot.js";
export { type AuditDetail, chainHash } from "./audit/entry.ts";
export { isCircuitKind } from "./circuits/keys.ts";
export { MAX_MAC_MESSAGE } from "./circuits/mac.ts";
export { isSuccessor, openCluster, parseJson } from "./cluster.ts";
export { loadCore, using } from "./core.ts";
export { hasCode, messageOf } from "./errors.ts";
export { GRANT_TYPE } from "./grant.ts";
export { Channel, MAX_MESSAGE } from "./net/channel.ts";
export { Connection } from "./net/connection.ts";
export { Credentials } from "./net/credentials.ts";
export { Link } from "./net/link.ts";
export {
  ATTACHMENT_PAGE,
  type AuditRow,
  CALL,
  CALLS,
  MAX_RUN_MS,
  type Method,
  type Params,
  REPLY,
  type Result,
  time,
} from "./net/protocol.ts";
export { Frames, MAX_FRAME } from "./net/socket.ts";
export { coreCount, spawnThread } from "./platform/node.ts";
export { parentThread } from "./platform/node-parent.ts";
export { fileIsFull } from "./records/encrypt.ts";
export { DEFAULT_FLUSH_MS } from "./records/flush.ts";
export { nameOfUrl, STORAGE_RETRIES, STORAGE_SILENCE_MS } from "./records/http.ts";
export { describeLosses } from "./records/salvage.ts";
export * from "./text.ts";
export { own, release } from "./threads/buffers.ts";
export { Handles } from "./threads/handles.ts";
export { ThreadPool } from "./threads/pool.ts";
export { type Remote, serveThread, talk } from "./threads/port.ts";
export type { WorkerSetup } from "./threads/tasks.ts";
export { MAX_CIPHERTEXT_BYTES, MAX_VALUE_BYTES } from "./values.ts";
