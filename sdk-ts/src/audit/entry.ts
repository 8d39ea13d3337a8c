// The format of an audit entry, which servers write and auditors read.

import * as v from "valibot";
import { auditLink } from "../../wasm/keymoot.js";
import { type AuditRow, count, span } from "../net/protocol.ts";

const labels = v.custom<Record<string, string>>(
  (labels) => labels instanceof Object && Object.values(labels).every((value) => typeof value === "string"),
);

/** The `detail` of a row, as JSON. */
export const AUDIT_DETAIL = v.object({
  version: v.literal(1),
  /** The same at every server that saw this request. */
  access: v.string(),
  operation: v.string(),
  /** `released` for a share, `done` for an order. */
  outcome: v.picklist(["released", "done", "denied"]),
  /** The server's explanation: why it refused, or who signed an order. */
  note: v.optional(v.string()),
  /** The client's own words. */
  reason: v.optional(v.string()),
  keyVersion: v.optional(count),
  elements: v.optional(count),
  /** Of a key derivation. For a denial, the first few of each side. */
  inputs: v.optional(v.object({ domain: v.string(), left: v.array(v.string()), right: v.array(v.string()) })),
  recipient: v.optional(v.string()),
  /** Of Gladius ciphertexts. */
  address: v.optional(v.object({ owner: v.optional(v.string()), labels })),
  file: v.optional(
    v.object({
      id: v.string(),
      writer: v.string(),
      dataset: v.string(),
      labels,
      /** Each run of records that a key or seal was released for. For a denial, one around all of them. */
      parts: v.array(v.object({ first: count, count, span: v.optional(span) })),
    }),
  ),
});

export type AuditDetail = v.InferOutput<typeof AUDIT_DETAIL>;

/** The hash of a log whose hash was `previous`, once `row` is added. Every column is under it. */
export function chainHash(
  previous: string,
  { position, time, principal, key, detail }: Omit<AuditRow, "hash">,
): string {
  return auditLink(previous, JSON.stringify([position, time, principal, key, detail]));
}
