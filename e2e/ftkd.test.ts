// Derived keys, tables and messages to an identity, and the rules on them.

import { generateKeyPairSync } from "node:crypto";
import { fileURLToPath } from "node:url";
import { issueGrant } from "@keymoot/sdk";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { enrol } from "./access-helpers.ts";
import { TestCluster } from "./harness/cluster.ts";
import { runNode } from "./harness/command.ts";
import { flipped } from "./harness/data.ts";

const DENIED = { code: "DENIED" };
const DAMAGED = { code: "DAMAGED_DATA" };
const issuerKeys = generateKeyPairSync("ec", { namedCurve: "P-256" });
const rule = (principal, operations, limits = {}) => ({ principal, key: "hr", operations, ...limits });
const RULES = [
  rule("ann", ["derive-left"], { domain: "staff", left: ["1"] }),
  rule("ann", ["derive-left"], { domain: "staff", left: ["2"] }),
  rule("ann", ["derive-whole"], { domain: "staff", right: ["name"] }),
  rule("ann", ["identity-write"], { recipients: ["bob", "app:7"] }),
  rule("bob", ["*"], { domain: "staff", right: ["salary"] }),
  rule("bob", ["identity-read"]),
  rule("cat", ["derive-whole"], { left: ["1"], right: ["name"] }),
  rule("cat", ["derive-whole"], { left: ["2"], right: ["salary"] }),
  rule("cat", ["identity-read"]),
  rule("dan", ["derive-right"], { quota: { elements: 200, per: "1h" } }),
  { issuer: "app", key: "hr", operations: ["derive-left"], domain: "staff" },
  { issuer: "app", key: "hr", operations: ["identity-write", "identity-read"] },
];

let cluster: TestCluster;
let policy: object;
const as = {};

beforeAll(async () => {
  cluster = await TestCluster.start({ keys: { hr: "atse", other: "atse", default: "records" } });
  const { principals, secrets } = await enrol(cluster, "ann", "bob", "cat", "dan");
  const app = { algorithm: "ES256", key: issuerKeys.publicKey.export({ type: "spki", format: "pem" }) };
  policy = { principals, issuers: { app }, rules: RULES };
  await cluster.setPolicy(policy);
  as.admin = cluster.admin.ftkd("hr");
  for (const [name, identity] of Object.entries(secrets))
    as[name] = (await cluster.connect({ identity, threads: 0 })).ftkd("hr");
});
afterEach(() => cluster.revive());
afterAll(() => cluster?.stop());

const hex = (keys) => keys.map((key) => Buffer.from(key).toString("hex"));
const text = (values) => values.map((value) => value.code ?? Buffer.from(value).toString());
const logged = async (reason) =>
  (await cluster.admin.audit.query()).accesses.filter((access) => access.reason === reason);

async function granted(...allow) {
  const grant = { issuer: "app", privateKey: issuerKeys.privateKey, subject: "7", allow };
  return (
    await cluster.connect({ getGrant: (request) => issueGrant({ ...request, ...grant }), threads: 0 })
  ).ftkd("hr");
}

describe("derived keys", () => {
  test.each([[[1, 2]], [[1, 3]], [[2, 3]]])(
    "all three modes give one whole key from servers %j",
    async (up) => {
      const [expected] = await as.admin.domain("d").wholeKeys([["x", "y"]]);
      for (const server of cluster.servers) if (!up.includes(server.id)) server.hang();
      const domain = (await cluster.connect({ prefer: up, threads: 0 })).ftkd("hr").domain("d");
      const [[left], [right]] = await Promise.all([domain.leftKeys(["x"]), domain.rightKeys(["y"])]);
      expect(expected).toHaveLength(32);
      expect(await domain.wholeKeys([["x", "y"]])).toEqual([expected]);
      expect(await domain.complete(left, ["y"])).toEqual([expected]);
      expect(await domain.complete(right, ["x"])).toEqual([expected]);
    },
  );

  test("differ with the key, the domain, each input and their order", async () => {
    const keys = await Promise.all([
      as.admin.domain("d").wholeKeys([
        ["x", "y"],
        ["y", "x"],
        ["x", "z"],
        ["z", "y"],
        ["xy", "z"],
        ["x", "yz"],
      ]),
      as.admin.domain("e").wholeKeys([["x", "y"]]),
      cluster.admin
        .ftkd("other")
        .domain("d")
        .wholeKeys([["x", "y"]]),
    ]);
    expect(new Set(hex(keys.flat())).size).toBe(8);
  });

  test("go many to a request, whose entry lists the inputs", async () => {
    await as.admin.domain("d").wholeKeys(
      [
        ["a", "b"],
        ["c", "d"],
      ],
      { reason: "pairs" },
    );
    const inputs = { domain: "d", left: ["a", "c"], right: ["b", "d"] };
    expect(await logged("pairs")).toMatchObject([{ operation: "derive-whole", elements: 2, inputs }]);
  });

  test("a bad input late in a list spends no quota", async () => {
    const [domain, inputs] = [as.dan.domain("d"), Array.from({ length: 128 }, (_, i) => `${i}`)];
    for (const bad of ["", "é".repeat(129), "a\nb", "\ud800", 7])
      await expect(domain.rightKeys([...inputs, bad], { reason: "bad" })).rejects.toMatchObject({
        code: "INVALID_INPUT",
        message: expect.stringContaining("input 128"),
      });
    expect(await logged("bad")).toEqual([]);
    expect(await domain.rightKeys([...inputs, "😀".repeat(64)])).toHaveLength(129);
    await expect(domain.rightKeys(inputs)).rejects.toMatchObject({ code: "QUOTA_EXCEEDED" });
  });

  test("need a list, a partial key and a key of kind atse", async () => {
    const domain = as.admin.domain("d");
    await expect(domain.leftKeys("x")).rejects.toMatchObject({ code: "INVALID_INPUT" });
    await expect(domain.wholeKeys([["x"]])).rejects.toMatchObject({ code: "INVALID_INPUT" });
    const [left] = await domain.leftKeys(["x"]);
    await expect(domain.complete(left.subarray(0, -1), ["y"])).rejects.toMatchObject(DAMAGED);
    await expect(cluster.admin.ftkd("default").domain("d").leftKeys(["x"])).rejects.toMatchObject({
      code: "WRONG_KEY_KIND",
    });
  });
});

describe("rules", () => {
  const ask = (who, mode, inputs, domain = "staff") => who.domain(domain)[`${mode}Keys`](inputs);

  test.each([
    ["ann", "left", ["1"]],
    ["ann", "left", ["2", "1"]],
    ["ann", "whole", [["9", "name"]]],
    ["bob", "right", ["salary"]],
    ["bob", "whole", [["9", "salary"]]],
    [
      "cat",
      "whole",
      [
        ["1", "name"],
        ["2", "salary"],
      ],
    ],
  ])("give %s the %s keys of %j", async (who, mode, inputs) => {
    expect(await ask(as[who], mode, inputs)).toEqual(await ask(as.admin, mode, inputs));
  });

  test.each(
    [
      ["ann", "left", ["1", "3"]],
      ["ann", "left", ["1"], "wages"],
      ["ann", "right", ["name"]],
      ["ann", "whole", [["1", "salary"]]],
      // A left key would open the other columns too.
      ["bob", "left", ["1"]],
      ["bob", "left", ["salary"]],
      ["bob", "right", ["salary", "name"]],
      [
        "cat",
        "whole",
        [
          ["1", "salary"],
          ["2", "name"],
        ],
      ],
    ].map(([who, mode, inputs, domain = "staff"]) => [who, mode, inputs, domain]),
  )("refuse %s the %s keys of %j in %s", async (who, mode, inputs, domain) => {
    await expect(ask(as[who], mode, inputs, domain)).rejects.toMatchObject(DENIED);
  });

  test("with a domain or lists allow no other operation, even under *", async () => {
    await expect(as.bob.encryptTo("ann", ["hello"])).rejects.toMatchObject(DENIED);
  });

  test("keep their quota's count when their lists are reordered", async () => {
    const quota = { elements: 2, per: "1h" };
    const allow = (left) =>
      cluster.setPolicy({ ...policy, rules: [...RULES, rule("dan", ["derive-left"], { left, quota })] });
    await allow(["a", "b"]);
    expect(await ask(as.dan, "left", ["a", "b"])).toHaveLength(2);
    await allow(["b", "a"]);
    await expect(ask(as.dan, "left", ["a"])).rejects.toMatchObject({ code: "QUOTA_EXCEEDED" });
  });

  test("that name an operation which they could never allow are refused", async () => {
    const both = rule("dan", ["derive-left", "derive-right"], { left: ["1"], right: ["name"] });
    await expect(cluster.setPolicy({ ...policy, rules: [both] })).rejects.toThrow(/never allow derive-right/);
  });

  test("a grant narrows its issuer's rules, and cannot widen them", async () => {
    const user = await granted(
      { key: "hr", operations: ["derive-left", "derive-whole"], left: ["7"] },
      { key: "hr", operations: ["identity-write"], recipients: ["bob"] },
    );
    expect(await ask(user, "left", ["7"])).toEqual(await ask(as.admin, "left", ["7"]));
    await expect(ask(user, "left", ["7", "8"])).rejects.toThrow(/the grant does not allow it/);
    await expect(ask(user, "left", ["7"], "wages")).rejects.toMatchObject(DENIED);
    await expect(ask(user, "whole", [["7", "name"]])).rejects.toMatchObject(DENIED);
    expect(text(await as.bob.decryptInbox(await user.encryptTo("bob", ["hello"])))).toEqual(["hello"]);
    await expect(user.encryptTo("cat", ["hello"])).rejects.toMatchObject(DENIED);
  });

  test("`allow` writes them, and `policy check` explains them", async () => {
    const run = (line) => cluster.keymoot(`${line} --key hr`.split(" "));
    expect(await run("allow dan --op derive-whole --domain pay --left 1 --left 2 --right net")).toMatchObject(
      { status: 0 },
    );
    expect(await run("allow dan --op identity-write --recipient bob --recipient cat")).toMatchObject({
      status: 0,
    });
    expect(await ask(as.dan, "whole", [["2", "net"]], "pay")).toHaveLength(1);
    await expect(ask(as.dan, "whole", [["3", "net"]], "pay")).rejects.toMatchObject(DENIED);
    expect(await as.dan.encryptTo("cat", ["hello"])).toHaveLength(1);

    const checks = await Promise.all(
      [
        "dan --op derive-whole --domain pay --left 1 --left 2 --right net",
        "cat --op derive-whole --domain pay --left 1 --left 2 --right name --right salary",
        "dan --op identity-write --recipient ann",
        "dan --op identity-write --recipient bob --recipient ann",
      ].map((line) => run(`policy check ${line}`)),
    );
    expect(checks.map(({ status }) => status)).toEqual([0, 3, 3, 2]);
    expect(checks[2].stdout).toContain("only for the recipients that it lists");
  });
});

describe("a table", () => {
  const IDS = ["1", "2"];
  let names: Uint8Array[];
  let salaries: Uint8Array[];
  beforeAll(async () => {
    const table = as.admin.table("staff");
    names = await table.encrypt(await table.columnKey("name"), IDS, ["first", ""]);
    salaries = await table.encrypt(await table.columnKey("salary"), IDS, ["100", "200"]);
  });

  test("a row key opens its row and no other", async () => {
    const table = as.ann.table("staff");
    const key = await table.rowKey("2");
    expect(text(await table.decrypt(key, ["name", "salary"], [names[1], salaries[1]]))).toEqual(["", "200"]);
    await expect(table.decrypt(key, ["name", "salary"], [names[1], salaries[0]])).rejects.toThrow(
      /^cell 1: /,
    );
    await expect(table.decrypt(key, ["name"], [salaries[1]])).rejects.toMatchObject(DAMAGED);
  });

  test("a column key opens its column and no other, and can rewrite it", async () => {
    const table = as.bob.table("staff");
    const key = await table.columnKey("salary");
    expect(text(await table.decrypt(key, IDS, salaries))).toEqual(["100", "200"]);
    await expect(table.decrypt(key, IDS, names)).rejects.toMatchObject(DAMAGED);
    const rewritten = await table.encrypt(key, IDS, ["100", "900"]);
    expect(rewritten[0]).not.toEqual(salaries[0]);
    expect(text(await as.cat.table("staff").decryptCells([["2", "salary"]], [rewritten[1]]))).toEqual([
      "900",
    ]);
  });

  test("a whole key opens its cell, unchanged, and no other", async () => {
    const open = (cell, name = "staff") => as.cat.table(name).decryptCells([["1", "name"]], [cell]);
    expect(text(await open(names[0]))).toEqual(["first"]);
    for (const cell of [names[1], salaries[0], flipped(names[0], 30)])
      await expect(open(cell)).rejects.toMatchObject(DAMAGED);
    await expect(open(names[0], "wages")).rejects.toMatchObject(DAMAGED);
    await expect(as.cat.table("staff").decryptCells([], names)).rejects.toMatchObject({
      code: "INVALID_INPUT",
    });
  });

  test("the example opens a row and a column, and is refused another", async () => {
    const example = fileURLToPath(new URL("../examples/dist/table.js", import.meta.url));
    const own = cluster.write("own.csv", '\ufeffa,a,"b\nc"\r\n"x,1",y,z\r\np,q,r\r\n');
    const [sample, named] = await Promise.all([runNode([example]), runNode([example, own])]);
    expect([sample.stderr, sample.status, named.stderr, named.status]).toEqual(["", 0, "", 0]);
    expect(sample.stdout).toContain('["A-100","bolt","1200","0.04"]');
    expect(sample.stdout).toContain('["0.04","0.02","3.10","7.85"]');
    expect(sample.stdout.match(/^ {2}[A-Z_]+(?=:)/gm)).toEqual([
      "  DAMAGED_DATA",
      "  DENIED",
      "  DAMAGED_DATA",
      "  DENIED",
    ]);
    expect(named.stdout).toMatch(/\["x,1","y","z"\].*\["z","r"\]/s);
  });
});

describe("messages to an identity", () => {
  test("from many writers are read with one request, or with none and the identity's key", async () => {
    const inbox = [
      ...(await as.ann.encryptTo("bob", ["one", ""], { reason: "to bob" })),
      ...(await as.admin.encryptTo("bob", ["three"])),
    ];
    expect(text(await as.bob.decryptInbox(inbox, { reason: "inbox" }))).toEqual(["one", "", "three"]);
    expect(await logged("to bob")).toMatchObject([
      { operation: "identity-write", recipient: "bob", elements: 2 },
    ]);
    expect(await logged("inbox")).toMatchObject([
      { principal: "bob", operation: "identity-read", elements: 1 },
    ]);

    const identityKey = await as.bob.identityKey();
    for (const server of cluster.servers) server.hang();
    expect(text(await as.bob.decryptInbox(inbox, { identityKey }))).toEqual(["one", "", "three"]);
  });

  test("open for nobody else, not even one who may do everything", async () => {
    const inbox = await as.ann.encryptTo("bob", ["private"]);
    await expect(as.ann.decryptInbox(inbox)).rejects.toMatchObject(DENIED);
    for (const other of [as.cat, as.admin])
      expect(text(await other.decryptInbox(inbox))).toEqual(["DAMAGED_DATA"]);
    await expect(as.ann.encryptTo("cat", ["hello"])).rejects.toThrow(/only for the recipients/);
  });

  test("fail one by one, and are bound to their associated data", async () => {
    const [one, two] = await as.ann.encryptTo("bob", ["one", "two"], { associatedData: ["a", "b"] });
    const inbox = [one, two, flipped(one, one.length - 1), new Uint8Array()];
    expect(text(await as.bob.decryptInbox(inbox, { associatedData: "a" }))).toEqual([
      "one",
      ...Array(3).fill("DAMAGED_DATA"),
    ]);
  });

  test("reach the holder of a grant as issuer:subject", async () => {
    const user = await granted({ key: "hr", operations: ["identity-read"] });
    expect(text(await user.decryptInbox(await as.ann.encryptTo("app:7", ["hello"])))).toEqual(["hello"]);
  });
});
