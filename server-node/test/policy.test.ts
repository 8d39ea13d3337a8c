import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { generateIdentity } from "@keymoot/sdk";
import { describe, expect, test } from "vitest";
import { formatDuration, parseDuration } from "../src/duration.ts";
import { addRule } from "../src/policy/amend.ts";
import { authorize, metersOf } from "../src/policy/authorize.ts";
import { explain } from "../src/policy/explain.ts";
import { Policy } from "../src/policy/policy.ts";
import { RIGHTS } from "../src/policy/schema.ts";

const [admin, server, analyst, spare] = await Promise.all([1, 2, 3, 4].map(generateIdentity));
const cluster = {
  administrators: { threshold: 1, members: [{ name: "admin", identity: admin.publicPart }] },
  servers: [{ id: 1, identity: server.publicPart }],
};
const keys = generateKeyPairSync("ec", {
  namedCurve: "P-256",
  publicKeyEncoding: { type: "spki", format: "pem" },
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
});
const TOP = `version: 1\nprincipals:\n  analyst: ${analyst.publicPart}\n`;
const parse = (rest: string) => new Policy(TOP + rest, cluster);
const iso = (time: string) => `2026-03-01T${time}Z`;
const span = (from: string, to: string) => ({ from: Date.parse(iso(from)), to: Date.parse(iso(to)) });
const window = (from: string, to: string) => ({ from: iso(from), to: iso(to) });
const NOW = Date.parse("2026-04-01T00:00Z");

describe("a policy document", () => {
  /** Whatever is added to it starts on line 8. */
  const RULE = "rules:\n  - principal: analyst\n    key: default\n    operations: [decrypt]\n";
  const issuer = (algorithm: string, key: string) =>
    `issuers:\n  app:\n    algorithm: ${algorithm}\n    key: ${JSON.stringify(key)}\n`;

  test.each([
    [`${RULE}    untill: ${iso("15:00")}`, "line 8: rules[0].untill is not a known field"],
    [`${RULE}    from: 2026-03-01T14:00`, "line 8: rules[0].from must be a time with its zone"],
    [`${RULE}    from: ${iso("15:00")}\n    to: ${iso("15:00")}`, "line 9: rules[0].to must be later"],
    [`${RULE}    to:`, "line 8: rules[0].to must be a time"],
    [`${RULE}    dataset:`, "line 8: rules[0].dataset must not be empty"],
    [`${RULE}    labels: [eu]`, "line 8: rules[0].labels must be a mapping"],
    [`${RULE}    key: other`, "line 8: Map keys must be unique"],
    [`${RULE}    group: team`, "line 5: rules[0] must name exactly one"],
    [`${RULE}    quota: {elements: 5, per: 60}`, "line 8: rules[0].quota.per must be a duration"],
    [`${RULE}    quota: {elements: -5, per: 1h}`, "line 8: rules[0].quota.elements must be a whole number"],
    [
      `${RULE}    quota: {elements: 5, per: 1h, shared: constructor}`,
      "line 8: rules[0].quota.shared must be true or false",
    ],
    [RULE.replace("[decrypt]", "[decrypt, read]"), "line 7: rules[0].operations[1] must be one of"],
    [RULE.replace("decrypt", "audit"), "line 7: rules[0].operations holds audit"],
    [RULE.replace("analyst", "constructor"), "line 5: rules[0].principal is not listed"],
    [RULE.replace("    key: default\n", ""), "line 5: rules[0].key is missing"],
    [RULE.replace("default", "*"), /line 6: .*quotes/],
    [RULE.replace("default", "*all"), /line 6: .*quotes/],
    ["groups:\n  team:\n    - analyst\n    - nobody", "line 7: groups.team[1] is not listed"],
    ["groups:\n  analyst: []", "line 5: groups.analyst is also the name of a principal"],
    ["origins:\n  - https://example.com/app", "line 5: origins[0] must be an origin"],
    ["origins:\n  - https://*.example.com", "line 5: origins[0] must be an origin"],
    [`  twin: ${analyst.publicPart}`, "line 4: principals.twin has the same identity as analyst"],
    [`  admin: ${spare.publicPart}`, "line 4: principals.admin is the name of an administrator"],
    [`  inside: ${server.publicPart}`, "line 4: principals.inside has the identity of a key server"],
    [`  "app:user": ${spare.publicPart}`, "line 4: principals.app:user must be a name"],
    [issuer("HS256", keys.publicKey), "line 6: issuers.app.algorithm must be one of"],
    [issuer("EdDSA", keys.publicKey), "line 7: issuers.app.key is not a key for this algorithm"],
  ])("points at the line of mistake %#", (rest, message) => {
    expect(() => parse(rest)).toThrow(message);
  });

  test("refuses a secret without repeating it", () => {
    expect(() => parse(issuer("ES256", keys.privateKey))).toThrow(
      /^policy line 7: [a-z. ]+PEM, starting -----BEGIN PUBLIC KEY-----$/,
    );
    expect(() => parse(`  oops: ${JSON.stringify(spare.secret)}`)).toThrow(/^policy line 4: [a-z., ]+km1-$/);
  });

  test("in docs/access.md is valid", () => {
    const [, example] = /```yaml\n(.*?)```/s.exec(
      readFileSync(new URL("../../docs/access.md", import.meta.url), "utf8"),
    );
    const parts = [analyst.publicPart, spare.publicPart];
    const text = example
      .replace(/km1-\.\.\./g, () => parts.shift())
      .replace(/key: \|\n( {6}.*\n)+/, `key: ${JSON.stringify(keys.publicKey)}\n`);
    expect(new Policy(text, cluster).rulesFor("analyst").all).toHaveLength(1);
  });

  test("keeps its comments when a rule is added, and reads every value as text", () => {
    const rule = { key: "*", operations: ["decrypt"], dataset: "007", labels: { eu: "no" } };
    const { text } = addRule(
      `# Reviewed yearly.\n${TOP}`,
      cluster,
      { who: spare.publicPart, name: "new" },
      rule,
    );
    expect(text).toContain("# Reviewed yearly.");
    expect(new Policy(text, cluster).rulesFor("new").all).toMatchObject([
      { ...rule, labels: new Map([["eu", "no"]]) },
    ]);
    expect(() => addRule(TOP, cluster, { who: spare.publicPart, name: "analyst" }, rule)).toThrow("is taken");
    expect(() => addRule(TOP, cluster, { who: "nobody" }, rule)).toThrow("no principal or group");
  });
});

describe("a decision", () => {
  const withRules = (...rules) =>
    parse(
      `rules:\n${rules.map((rule) => `  - ${JSON.stringify({ principal: "analyst", key: "default", operations: ["decrypt"], ...rule })}\n`).join("")}`,
    );
  const reading = (spans, file = {}) => ({
    operation: "decrypt",
    key: "default",
    file: {
      dataset: "pay",
      labels: {},
      timed: true,
      parts: spans.map((span) => ({ count: 1, span })),
      ...file,
    },
  });
  function allows(policy, question, { scopes = undefined, now = NOW } = {}) {
    try {
      return authorize(policy, { name: "analyst", scopes }, question, now).length > 0;
    } catch (error) {
      if (error.code !== "DENIED") throw error;
      return false;
    }
  }
  const HOUR = span("14:00", "15:00");

  test.each(RIGHTS)("denies %s by default, and allows it by a rule for it alone", (operation) => {
    const question = { operation, key: "default" };
    expect(allows(parse(""), question)).toBe(false);
    expect(
      allows(withRules({ key: "*", operations: RIGHTS.filter((other) => other !== operation) }), question),
    ).toBe(false);
    expect(allows(withRules({ key: "*", operations: [operation] }), question)).toBe(true);
    expect(allows(withRules({ key: "*", operations: ["*"] }), question)).toBe(operation !== "audit");
  });

  test.each([
    ["the window itself", [HOUR], true],
    ["a millisecond before", [span("13:59:59.999", "15:00")], false],
    ["a millisecond after", [span("14:00", "15:00:00.001")], false],
    ["one part outside among others", [HOUR, span("15:00", "15:01"), HOUR], false],
    ["a part with no span", [undefined], false],
  ])("on a window, for %s", (_, spans, expected) => {
    expect(allows(withRules(window("14:00", "15:00")), reading(spans))).toBe(expected);
  });

  test("opens a timed file's header by any window, but only of the rule's dataset", () => {
    const policy = withRules({ ...window("14:00", "15:00"), dataset: "pay" });
    const parts = [{ count: 0 }];
    expect(allows(policy, reading([], { parts }))).toBe(true);
    expect(allows(policy, reading([], { parts, dataset: "other" }))).toBe(false);
    expect(allows(policy, reading([], { parts, timed: false }))).toBe(false);
  });

  test("joins windows only if they touch, and both fit the file", () => {
    const first = window("14:00", "14:30");
    expect(allows(withRules(first, window("14:30", "15:00")), reading([HOUR]))).toBe(true);
    expect(allows(withRules(first, window("14:30:00.001", "15:00")), reading([HOUR]))).toBe(false);
    expect(allows(withRules(first, { ...window("14:30", "15:00"), dataset: "other" }), reading([HOUR]))).toBe(
      false,
    );
  });

  test("ends a rule at the moment that it expires", () => {
    const policy = withRules({ expires: "2026-04-01T00:00Z" });
    expect([NOW - 1, NOW].map((now) => allows(policy, reading([HOUR]), { now }))).toEqual([true, false]);
  });

  test("does not let a rule for a dataset, a label or a window cover a request with no file", () => {
    for (const limit of [{ dataset: "pay" }, { labels: { constructor: "x" } }, { from: iso("14:00") }])
      expect(allows(withRules(limit), { operation: "decrypt", key: "default" })).toBe(false);
  });

  test("needs both the rules and the grant", () => {
    const policy = withRules(window("14:00", "16:00"));
    const scopes = [{ key: "*", operations: ["*"], ...span("13:00", "15:00") }];
    const asked = [span("13:00", "14:00"), HOUR, span("15:00", "16:00")];
    expect(asked.map((span) => allows(policy, reading([span]), { scopes }))).toEqual([false, true, false]);
    expect(allows(policy, reading([HOUR]), { scopes: [] })).toBe(false);
  });

  test("charges every joined window's quota, and first tries a rule that has none", () => {
    const limits = (...rules) =>
      metersOf(authorize(withRules(...rules), { name: "analyst" }, reading([HOUR]), NOW), {
        name: "analyst",
      }).map((way) => way.map(({ limit }) => limit));
    const quota = (elements: number) => ({ quota: { elements, per: "1h" } });
    expect(
      limits({ ...window("14:00", "14:30"), ...quota(1) }, { ...window("14:30", "15:00"), ...quota(2) }),
    ).toEqual([[1, 2]]);
    expect(limits(quota(1), {})).toEqual([[], [1]]);
  });

  test("is explained rule by rule", () => {
    const policy = withRules({ key: "other" }, window("09:00", "10:00"), window("14:00", "15:00"));
    const request = { operation: "decrypt", key: "default", dataset: "pay", labels: {}, ...HOUR };
    expect(explain(policy, "analyst", request, NOW)).toMatchObject({
      allowed: true,
      rules: [
        { line: 5, verdict: "does not apply: it is for key other" },
        { line: 6, verdict: expect.stringContaining("09:00:00Z to") },
        { line: 7, verdict: "allows it" },
      ],
    });
    expect(explain(policy, "nobody", request, NOW).allowed).toBe(false);
    expect(explain(policy, "admin", request, NOW).allowed).toBe(false);
    expect(explain(policy, "admin", { ...request, operation: "audit" }, NOW).allowed).toBe(true);
  });
});

test("a duration needs a unit, and is stated exactly", () => {
  expect(["60", "0s", "-1h", "soon"].map(parseDuration)).toEqual(Array(4).fill(undefined));
  expect(["90s", "36h"].map((text) => formatDuration(parseDuration(text)))).toEqual([
    "1 minute 30 seconds",
    "1 day 12 hours",
  ]);
});
