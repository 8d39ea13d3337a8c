export type {
  AuditHead,
  BatchInfo,
  ClusterDescription,
  Fault,
  FileHeader,
  FileInfo,
  KeyInfo,
  KeyState,
  Kind,
  Mode,
  Operation,
  Order,
  OrderStatus,
  Part,
  PolicyOrder,
  Records,
  Scheme,
  Span,
} from "../wasm/keymoot.js";
export type { KeyStatus } from "./admin/holdings.ts";
export type { Admin } from "./admin/index.ts";
export type { KeyAdmin, KeyOrderOptions, RefreshOptions } from "./admin/keys.ts";
export type { MemberChange } from "./admin/members.ts";
export type { MoveOptions } from "./admin/move.ts";
export type { NewKeyOptions } from "./admin/shares.ts";
export type { ClusterStatus, HeldKey, ServerStatus } from "./admin/status.ts";
export type { AuditAccess } from "./audit/accesses.ts";
export type { LogCheck } from "./audit/chain.ts";
export type { Audit, AuditFilter, Unreached } from "./audit/index.ts";
export type { LogOptions } from "./audit/logs.ts";
export type { Bytes } from "./bytes.ts";
export type { AesKey, CipherOptions, CtrOptions } from "./circuits/aes.ts";
export type { AesMode, CircuitKeyOptions } from "./circuits/keys.ts";
export type { MacKey, MacOptions } from "./circuits/mac.ts";
export type { RequestOptions } from "./client.ts";
export type { ClusterInput } from "./cluster.ts";
export { type ConnectOptions, connect, type Keymoot } from "./connect.ts";
export { type ErrorCode, KeymootError } from "./errors.ts";
export type { DeriveOptions, Domain } from "./ftkd/domain.ts";
export type { FtkdKey } from "./ftkd/index.ts";
export type { Table } from "./ftkd/table.ts";
export type { GladiusKey, GladiusReadOptions } from "./gladius/index.ts";
export { type GladiusAddress, inspectGladius } from "./gladius/inspect.ts";
export { type GladiusOptions, type GladiusPublicKey, importGladiusKey } from "./gladius/public-key.ts";
export { type GrantOptions, type GrantScope, issueGrant } from "./grant.ts";
export { generateIdentity, type NewIdentity, publicPartOf } from "./identity.ts";
export type { ManyOptions, VersionOptions } from "./many.ts";
export type { GetGrant } from "./net/credentials.ts";
export { type BlsKey, verifyBls, verifyBlsBatch } from "./oblivious/bls.ts";
export { type ElgamalKey, encryptElgamal } from "./oblivious/elgamal.ts";
export type { OprfKey, OprfOptions, OprfResult } from "./oblivious/oprf.ts";
export type { DecryptOptions } from "./records/decrypt.ts";
export type { EncryptOptions } from "./records/encrypt.ts";
export { openUrl } from "./records/http.ts";
export type { Decryption, RecordEntry, RecordsKey } from "./records/index.ts";
export { inspect, inspectHeader, type VerifyOptions, verify } from "./records/offline.ts";
export type { RewrapOptions } from "./records/rewrap.ts";
export type { ExtractOptions } from "./records/rows.ts";
export type { Losses } from "./records/salvage.ts";
export type { Time } from "./records/selection.ts";
export type { RangeSource, Source } from "./records/source.ts";
export type { SecretsKey, ValueOptions } from "./secrets.ts";
export type { AssociatedOptions, Opened } from "./values.ts";
