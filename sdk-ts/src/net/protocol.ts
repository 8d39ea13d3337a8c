// The calls that a server answers. Each side checks what it receives against these schemas.

import * as v from "valibot";
import type { ClusterDescription, Order } from "../../wasm/keymoot.js";
import { ERROR_CODES } from "../errors.ts";
import { END_OF_TIME, printable } from "../text.ts";

const bytes = v.custom<Uint8Array>((value) => value instanceof Uint8Array);
export const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const time = v.pipe(v.number(), v.safeInteger(), v.minValue(-END_OF_TIME), v.maxValue(END_OF_TIME));
export const span = v.object({ from: time, to: time });
const text = (length: number) => v.pipe(v.string(), v.maxLength(length));
/** Text from a server that may end up on a terminal. */
const shown = v.pipe(
  v.string(),
  v.transform((line) => printable(line.slice(0, 2000))),
);
/** A value that only the core can check. */
const opaque = <T>() => v.custom<T>((value) => typeof value === "object" && value !== null);

export const MAX_REASON = 500;
/** How long the servers may take to make or refresh a key. */
export const MAX_RUN_MS = 900_000;
/** The bytes in every page of an attachment but the last. */
export const ATTACHMENT_PAGE = 2 << 20;

/** How long to wait for a call that should take a server about `costMs`. */
export function deadlineFor(costMs: number): number {
  return 10_000 + 20 * costMs;
}

export function newCallId(): string {
  return crypto.getRandomValues(new BigUint64Array(1)).join();
}

/** One entry of one server's audit log, exactly as it is stored and hashed. */
const auditRow = v.object({
  position: count,
  time,
  principal: v.string(),
  key: v.string(),
  detail: v.string(),
  hash: v.string(),
});
export type AuditRow = v.InferOutput<typeof auditRow>;

const auditHead = v.object({ server: count, length: count, hash: text(256), signature: text(256) });

export const CALLS = {
  /** Comes first on every connection, and again with a renewed grant. */
  hello: {
    params: v.object({ grant: v.optional(text(12_000)) }),
    result: v.object({ principal: text(256) }),
  },
  status: {
    params: v.object({}),
    result: v.object({
      problem: v.optional(shown),
      policy: v.object({ number: count, digest: shown }),
      /** The peers that it will not compute with, under one epoch of a key. `restored` names no peer. */
      bars: v.optional(
        v.array(
          v.object({
            name: shown,
            version: count,
            epoch: count,
            peer: count,
            cause: v.picklist(["failed", "unsettled", "restored"]),
          }),
        ),
        [],
      ),
      /** The number of its description of the cluster. */
      description: v.optional(count),
      time,
    }),
  },
  /** A key's certificates, or every key's, and the highest epoch at which one was attempted. */
  keys: {
    params: v.object({ name: v.optional(text(64)) }),
    result: v.object({
      certificates: v.array(bytes),
      epoch: count,
      /** The fingerprints of keys whose shares do not open. */
      damaged: v.optional(v.array(text(64)), []),
      /** The latest order on the state of each version that has had one. */
      states: v.optional(v.array(opaque<Order>()), []),
      /** It lacks some key from before the last change of servers, so its silence on a key means nothing. */
      partial: v.optional(v.boolean()),
    }),
  },
  /** The description that the server runs with, if its number is above `after`. */
  cluster: {
    params: v.object({ after: count }),
    result: v.object({ cluster: v.optional(opaque<ClusterDescription>()) }),
  },
  /** Hands a server a later description. With `trial`, it only says whether it would take it. */
  setCluster: {
    params: v.object({ cluster: opaque<ClusterDescription>(), trial: v.boolean() }),
    result: v.object({}),
  },
  certify: { params: v.object({ certificate: bytes }), result: v.object({}) },
  /** `call` is the same at every server, so that their audit entries can be matched up. */
  evaluate: {
    params: v.object({
      request: bytes,
      voucher: v.optional(bytes),
      call: text(64),
      reason: v.optional(text(MAX_REASON)),
    }),
    result: bytes,
  },
  /** Costs a server nothing. It says which process this connection has reached, among its replicas. */
  ping: { params: v.object({}), result: v.object({ instance: text(64) }) },
  /** A request for a joint key. `seats` are its members, in rising order, and `secret` is for this one alone. */
  compute: {
    params: v.object({
      request: bytes,
      secret: bytes,
      fingerprint: text(64),
      seats: v.pipe(v.array(v.object({ server: count, instance: text(64) })), v.maxLength(64)),
      call: text(64),
      reason: v.optional(text(MAX_REASON)),
    }),
    result: bytes,
  },
  /** Takes back a `compute` of this connection, unless its members have begun on it. */
  withdraw: { params: v.object({ call: text(64) }), result: v.object({}) },
  /** A page of the public data that is stored beside a joint key's share. */
  attachment: {
    params: v.object({ certificate: bytes, offset: count }),
    result: v.pipe(
      v.object({ page: bytes, more: v.boolean() }),
      v.check(({ page, more }) => !more || page.length === ATTACHMENT_PAGE),
    ),
  },
  /** `dealing` holds this server's share, if the order imports a key. */
  createKey: {
    params: v.object({ order: opaque<Order>(), dealing: v.optional(bytes) }),
    result: v.object({ certificate: bytes }),
  },
  /** `certificate` is that of the epoch which the order starts from. */
  refreshKey: {
    params: v.object({ order: opaque<Order>(), certificate: bytes }),
    result: v.object({ certificate: bytes }),
  },
  setKeyState: { params: v.object({ order: opaque<Order>() }), result: v.object({}) },
  setPolicy: { params: v.object({ order: opaque<Order>() }), result: v.object({}) },
  getPolicy: { params: v.object({}), result: v.object({ order: v.optional(opaque<Order>()) }) },
  /** A page of the audit log: the rows that match, among the positions from `start` up to `next`. */
  audit: {
    params: v.object({
      start: count,
      principal: v.optional(text(256)),
      key: v.optional(text(64)),
      from: v.optional(time),
      to: v.optional(time),
    }),
    result: v.object({ head: auditHead, rows: v.array(auditRow), next: count }),
  },
  /** From one server to another: turns this connection into a lane of a sitting, if it has reached `instance`. */
  lane: {
    params: v.object({
      sitting: text(64),
      instance: text(64),
      keys: v.pipe(
        bytes,
        v.check((keys) => keys.length === 64),
      ),
    }),
    result: v.object({ taken: v.boolean() }),
  },
  /** From one server to another: message number `step` of a multi-round protocol, or a sign that it is at work. */
  peer: {
    params: v.object({ run: text(64), step: v.union([count, v.literal("working")]), message: bytes }),
    result: v.object({}),
  },
};

export type Method = keyof typeof CALLS;
export type Params<M extends Method> = v.InferOutput<(typeof CALLS)[M]["params"]>;
export type Result<M extends Method> = v.InferOutput<(typeof CALLS)[M]["result"]>;

export const CALL = v.object({ id: count, method: v.string(), params: v.unknown() });

export const REPLY = v.object({
  id: count,
  result: v.optional(v.unknown()),
  error: v.optional(
    v.object({
      code: v.fallback(v.picklist(ERROR_CODES), "UNAVAILABLE"),
      message: shown,
      allowed: v.optional(v.array(span)),
      retryAfterMs: v.optional(count),
    }),
  ),
});
