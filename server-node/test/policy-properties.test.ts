// Policies as nobody meant to write them. For a longer search, set KEYMOOT_RUNS.

import { generateKeyPairSync } from "node:crypto";
import { generateIdentity } from "@keymoot/sdk";
import fc from "fast-check";
import { expect, test } from "vitest";
import { explain } from "../src/policy/explain.ts";
import { Policy } from "../src/policy/policy.ts";

const [admin, analyst] = await Promise.all([1, 2].map(generateIdentity));
const cluster = {
  administrators: { threshold: 1, members: [{ name: "admin", identity: admin.publicPart }] },
  servers: [],
};
const pem = generateKeyPairSync("ed25519").publicKey.export({ type: "spki", format: "pem" });

/** Words, and what lies between them. */
const TOKENS = `version: 1
principals:
  analyst: ${analyst.publicPart}
groups:
  analysts: [analyst]
issuers:
  portal: { algorithm: EdDSA, maxLifetime: 15m, key: ${JSON.stringify(pem)} }
origins:
  - https://portal.example.com
rules:
  - group: analysts
    key: payments
    operations: [decrypt]
    labels: { region: eu }
    from: 2026-03-01T14:00Z
    quota: { elements: 10000, per: 1h, shared: true }
  - issuer: portal
    key: "*"
    operations: [derive-left]
    left: [a, b]
`.split(/("[^"]*"|[\w./-]+)/);
const STRANGE = [
  "",
  "\n",
  "\t",
  "? ",
  ": ",
  "- ",
  "[]",
  "{}",
  "&a ",
  "*a",
  "!!binary ",
  "!!set ",
  "<<",
  "---\n",
  "|",
  "~",
  "__proto__",
  "constructor",
];

test("a changed policy can be ruled by, or is refused with its line", () => {
  const edit = fc.tuple(
    fc.nat(TOKENS.length - 1),
    fc.oneof(fc.constantFrom(...STRANGE), fc.constantFrom(...TOKENS), fc.string({ unit: "binary" })),
  );
  const request = {
    operation: "decrypt",
    key: "payments",
    dataset: "d",
    labels: { region: "eu" },
    from: 18e11,
  };
  const outcomes = new Set();
  fc.assert(
    fc.property(fc.array(edit, { maxLength: 3 }), (edits) => {
      const text = edits.reduce((tokens, [at, token]) => tokens.with(at, token), TOKENS).join("");
      try {
        outcomes.add(explain(new Policy(text, cluster), "analyst", request, 0).allowed);
      } catch (error) {
        expect(error).toMatchObject({
          code: "INVALID_INPUT",
          message: expect.stringMatching(/^policy line \d+: /),
        });
        outcomes.add("refused");
      }
    }),
    { numRuns: Number(process.env.KEYMOOT_RUNS ?? 1000), seed: 2026 },
  );
  expect(outcomes).toEqual(new Set([true, false, "refused"]));
});

test("a list in the place of a name is refused, and not read as its text", () => {
  const text = TOKENS.join("").replace("region:", "[region]:");
  expect(() => new Policy(text, cluster)).toThrow("policy line 14: a name must be plain text");
});
