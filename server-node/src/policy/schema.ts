// The shape of a policy document. docs/access.md describes it for users.

import { createPublicKey } from "node:crypto";
import type { Operation } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import * as v from "valibot";
import { parseDuration } from "../duration.ts";
import { parseTime } from "../formats/time.ts";

/** What a rule can allow: an operation of some kind of key, or reading the audit logs and the policy. */
export type Right = Operation | "audit";

export const RIGHTS = Object.keys({
  encrypt: 1,
  decrypt: 1,
  oprf: 1,
  sign: 1,
  wrap: 1,
  unwrap: 1,
  "derive-left": 1,
  "derive-right": 1,
  "derive-whole": 1,
  "identity-write": 1,
  "identity-read": 1,
  mac: 1,
  "mac-verify": 1,
  ctr: 1,
  "block-encrypt": 1,
  "block-decrypt": 1,
  audit: 1,
} satisfies Record<Right, 1>) as Right[];

/** For each algorithm that an issuer may use, its type of key and curve. */
const ALGORITHMS = {
  ES256: "ec prime256v1",
  ES384: "ec secp384r1",
  EdDSA: "ed25519",
  RS256: "rsa",
  PS256: "rsa",
} as const;

const text = v.string("must be a single value");

/** Text that `parse` turns into a value. It may throw or return nothing to refuse. */
export function parsed<T>(parse: (text: string) => T | undefined, message: string) {
  return v.pipe(
    text,
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      try {
        const value = parse(dataset.value);
        if (value !== undefined) return value;
      } catch {}
      addIssue({ message });
      return NEVER;
    }),
  );
}

export function fields<T extends v.ObjectEntries>(entries: T) {
  return v.strictObject(entries, (issue) => {
    if (issue.expected === "never")
      return `is not a known field; the fields here are ${Object.keys(entries).join(", ")}`;
    return issue.expected === "Object" ? "must be a mapping of fields" : "is missing";
  });
}

function list<T extends v.GenericSchema>(item: T) {
  return v.array(item, "must be a list");
}

/** An empty YAML value stands for an empty section. */
function section<T extends v.GenericSchema>(schema: T, empty: v.InferInput<T>) {
  return v.pipe(
    v.optional(v.unknown(), ""),
    v.transform((value) => (value === "" ? empty : value)),
    schema as v.GenericSchema<unknown, v.InferOutput<T>>,
  );
}

/** Read as a `Map`, since valibot's `record` quietly drops names such as `constructor`. */
export function named<K extends v.GenericSchema<string>, T extends v.GenericSchema>(name: K, value: T) {
  const entries = (input: unknown): unknown =>
    input?.constructor === Array || typeof input !== "object" || input === null
      ? input
      : new Map(Object.entries(input));
  return v.pipe(
    v.unknown(),
    v.transform(entries),
    v.map(name, value, "must be a mapping of names to values") as v.GenericSchema<
      unknown,
      Map<string, v.InferOutput<T>>
    >,
  );
}

export const NAME = /^[A-Za-z0-9][\w.@+-]{0,63}$/;
const name = v.pipe(text, v.regex(NAME, "must be a name: up to 64 letters, digits and . _ @ + -"));
const time = parsed((value) => parseTime(value), "must be a time with its zone, such as 2026-03-01T14:00Z");
const duration = parsed(parseDuration, "must be a duration, such as 90s, 8h or 30d");

const quota = fields({
  elements: parsed(
    (value) => (/^\d{1,15}$/.test(value) ? Number(value) : undefined),
    "must be a whole number",
  ),
  per: duration,
  shared: v.optional(
    v.pipe(
      v.picklist(["true", "false"], "must be true or false"),
      v.transform((value) => value === "true"),
    ),
  ),
});

const rule = fields({
  principal: v.optional(name),
  group: v.optional(name),
  issuer: v.optional(name),
  key: v.pipe(text, v.regex(/^(\*|[A-Za-z0-9][\w.-]{0,63})$/, 'must be the name of a key, or "*"')),
  operations: v.pipe(
    list(v.picklist([...RIGHTS, "*"], `must be one of ${RIGHTS.join(", ")}, or "*"`)),
    v.nonEmpty("must name an operation"),
  ),
  dataset: v.optional(v.pipe(text, v.nonEmpty("must not be empty"))),
  labels: v.optional(named(text, text)),
  domain: v.optional(text),
  left: v.optional(list(text)),
  right: v.optional(list(text)),
  recipients: v.optional(list(text)),
  owners: v.optional(list(text)),
  from: v.optional(time),
  to: v.optional(time),
  expires: v.optional(time),
  quota: v.optional(quota),
});

const issuer = v.pipe(
  fields({
    algorithm: v.picklist(
      Object.keys(ALGORITHMS) as (keyof typeof ALGORITHMS)[],
      `must be one of ${Object.keys(ALGORITHMS).join(", ")}`,
    ),
    // createPublicKey would also take a private key, which must never be in a policy.
    key: parsed(
      (pem) =>
        pem.trim().startsWith("-----BEGIN PUBLIC KEY-----") && !pem.includes("PRIVATE")
          ? createPublicKey(pem)
          : undefined,
      "must be a public key in PEM, starting -----BEGIN PUBLIC KEY-----",
    ),
    maxLifetime: v.optional(duration, "1h"),
  }),
  v.forward(
    v.check(
      ({ algorithm, key }) =>
        `${key.asymmetricKeyType} ${key.asymmetricKeyDetails?.namedCurve ?? ""}`.trim() ===
        ALGORITHMS[algorithm],
      "is not a key for this algorithm",
    ),
    ["key"],
  ),
);

const origin = parsed((value) => {
  const example = value.replace(/:\*$/, ":1");
  return !example.includes("*") && new URL(example).origin === example ? value : undefined;
}, "must be an origin with no path and no * but for the port, such as https://app.example.com or http://localhost:*");

export const DOCUMENT = fields({
  version: v.literal("1", "must be 1"),
  principals: section(
    named(
      name,
      parsed(
        (publicPart) => ({ publicPart, channelKey: wasm.channelKeyOf(publicPart) }),
        "must be the public part of an identity, starting km1-",
      ),
    ),
    {},
  ),
  groups: section(named(name, list(name)), {}),
  issuers: section(named(name, issuer), {}),
  origins: section(list(origin), []),
  rules: section(list(rule), []),
});

export type PolicyDocument = v.InferOutput<typeof DOCUMENT>;
export type Issuer = v.InferOutput<typeof issuer>;
export type RuleFields = v.InferOutput<typeof rule>;
