import { fileURLToPath } from "node:url";
import { wasm } from "@keymoot/sdk/internal";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { at, between, callOnce, enrol, planRead, replaceLast, span } from "./access-helpers.ts";
import { TestCluster, texts } from "./harness/cluster.ts";
import { runNode } from "./harness/command.ts";

const HOUR = span("14:00", "15:00");
const INSIDE = ["14:00:00.000", "14:20:00.000", "14:40:00.000", "14:59:59.999"];
const TIMES = ["13:00:00.000", "13:59:59.999", ...INSIDE, "15:00:00.000", "15:30:00.000", "16:00:00.000"];
const DENIED = { code: "DENIED" };

let cluster: TestCluster;
let secrets: Record<string, string>;
let file: Uint8Array;
const as = {};
const write = (options = {}, rows = TIMES) =>
  as.writer.encrypt(rows, { time: at, dataset: "payments", ...options });

beforeAll(async () => {
  cluster = await TestCluster.start({ keys: { default: "records", other: "records" } });
  const people = await enrol(cluster, "writer", "analyst", "shifts", "regional", "former", "idle");
  secrets = people.secrets;
  const read = { key: "default", operations: ["decrypt"] };
  await cluster.setPolicy({
    principals: people.principals,
    groups: { analysts: ["analyst"] },
    rules: [
      { principal: "writer", key: "default", operations: ["encrypt"] },
      { group: "analysts", ...read, dataset: "payments", ...between("14:00", "15:00") },
      { principal: "shifts", ...read, ...between("14:00", "14:30") },
      { principal: "shifts", ...read, ...between("14:30", "15:00") },
      { principal: "shifts", ...read, ...between("16:00", "17:00") },
      { principal: "regional", ...read, labels: { region: "eu" } },
      { principal: "former", ...read, expires: "2020-01-01T00:00Z" },
    ],
  });
  for (const [name, identity] of Object.entries(secrets))
    as[name] = (await cluster.connect({ identity, threads: 0 })).records("default");
  file = await write();
});
afterAll(() => cluster.stop());

describe("an analyst who is allowed 14:00 to 15:00", () => {
  test.each(["keytree", "hise"])("gets those rows of a %s file", async (scheme) => {
    expect(await texts(as.analyst.decrypt(await write({ scheme }), HOUR))).toEqual(INSIDE);
  });

  test.each([
    ["a millisecond earlier", span("13:59:59.999", "15:00")],
    ["a millisecond later", span("14:00", "15:00:00.001")],
    ["the whole file", {}],
    ["a record outside, by its number", { range: [1, 2] }],
  ])("is told the allowed window on asking for %s", async (_, selection) => {
    await expect(texts(as.analyst.decrypt(file, selection))).rejects.toMatchObject({
      code: "DENIED",
      message: expect.stringContaining("only for 2026-03-01T14:00:00Z to 2026-03-01T15:00:00Z"),
      allowed: [HOUR],
    });
  });

  test("reads nothing of another dataset, another key, or a file without times", async () => {
    const salaries = await write({ dataset: "salaries" });
    await expect(texts(as.analyst.decrypt(salaries, HOUR))).rejects.toMatchObject(DENIED);
    await expect(texts(as.analyst.decrypt(await write({ time: undefined })))).rejects.toThrow("has no times");

    const other = await cluster.admin.records("other").encrypt(TIMES, { time: at, dataset: "payments" });
    const analyst = await cluster.connect({ identity: secrets.analyst, threads: 0 });
    await expect(texts(analyst.records("other").decrypt(other, HOUR))).rejects.toMatchObject(DENIED);
  });

  test("hears of the leaves that straddle the window, after getting the rest", async () => {
    const coarse = await write({ grain: 2 }, TIMES.slice(1));
    const withheld = [
      { first: 0, count: 2 },
      { first: 4, count: 2 },
    ];
    const got = [];
    const reading = (async () => {
      for await (const record of as.analyst.decrypt(coarse, HOUR)) got.push(Buffer.from(record).toString());
    })();
    await expect(reading).rejects.toMatchObject({ code: "WITHHELD", withheld });
    expect(got).toEqual(INSIDE.slice(1, 3));

    const heard = [];
    const onWithheld = (leaves) => heard.push(...leaves);
    expect(await texts(as.analyst.decrypt(coarse, { ...HOUR, onWithheld }))).toEqual(got);
    expect(heard).toMatchObject(withheld);
  });

  test("gets a CSV's header row, even if no record falls in the window", async () => {
    const csv = (times) => `at,cents\n${times.map((time) => `2026-03-01T${time}Z,5\n`).join("")}`;
    const sealing = ["encrypt", "--format", "csv", "--time-field", "at", "--dataset", "payments"];
    const { bytes: input } = await cluster.keymoot([...sealing, "--identity", "writer.identity"], {
      input: csv(TIMES),
    });
    const read = (start: string, end: string) => {
      const { from, to } = between(start, end);
      return cluster.keymoot(["decrypt", "--identity", "analyst.identity", "--from", from, "--to", to], {
        input,
      });
    };
    const [hour, quiet, more] = await Promise.all([
      read("14:00", "15:00"),
      read("14:05", "14:10"),
      read("13:00", "15:00"),
    ]);
    expect(hour).toMatchObject({ status: 0, stdout: csv(INSIDE) });
    expect(quiet).toMatchObject({ status: 0, stdout: csv([]) });
    expect(more).toMatchObject({ status: 3, stdout: "", stderr: expect.stringContaining("14:00:00Z to") });
  });
});

describe.each(["keytree", "hise"])("a client that cheats on a %s file", (scheme) => {
  const spanBytes = ({ from, to }) => Buffer.from(BigInt64Array.of(BigInt(from), BigInt(to)).buffer);
  const SPAN_LENGTH = 16;
  const KEY_LENGTH = 48;
  let target: Uint8Array;
  beforeAll(async () => {
    target = await write({ scheme });
  });

  /** Gets a key from the servers for a cover of one node, by way of `lie`, and tries it on the true node. */
  async function attempt(who: string, victim: Uint8Array, selection, lie) {
    const truth = planRead(cluster, victim, selection);
    const { head = truth.head, cover = truth.cover } = lie(truth);
    const exchange = truth.core.openNodes(head, [cover], Uint16Array.of(1, 2));
    for (const server of [1, 2]) {
      const params = { request: exchange.request, call: "cheat" };
      exchange.offer(
        server,
        await callOnce(cluster, secrets[who] ?? cluster.admins[0].secret, server, "evaluate", params),
      );
    }
    const [granted] = exchange.finish();
    const ticket = Buffer.concat([truth.cover, granted.subarray(-5 - KEY_LENGTH)]);
    return () => Buffer.from(truth.core.decryptBatch(truth.head, ticket, truth.batch).data).toString();
  }
  const honestly = () => ({});
  /** A cover ends with its last node, and a node with its count and its span. */
  const claimTheHour = ({ cover }) => ({
    cover: Buffer.concat([cover.subarray(0, -SPAN_LENGTH), spanBytes(HOUR)]),
  });
  const claimNoRecords = ({ cover }) => ({
    cover: Buffer.from(cover).fill(0, cover.length - SPAN_LENGTH - 5, cover.length - SPAN_LENGTH - 1),
  });

  test.each([
    ["the leaf of 13:59:59.999", { records: { start: 1, end: 2 } }, "13:59:59.999"],
    ["the leaf of 15:00:00", { records: { start: 6, end: 7 } }, "15:00:00.000"],
    ["the parent of 13:59:59.999 and 14:00", { records: { start: 0, end: 4 } }, "13:59:59.999"],
    ["the parent of 14:59:59.999 and 15:00", { records: { start: 4, end: 8 } }, "15:00:00.000"],
    ["the root", { records: { start: 0, end: 9 } }, "15:00:00.000"],
  ])("gets no key that opens %s", async (_, selection, secret) => {
    expect((await attempt("admin", target, selection, honestly))()).toContain(secret);
    await expect(attempt("analyst", target, selection, honestly)).rejects.toMatchObject(DENIED);
    expect(await attempt("analyst", target, selection, claimTheHour)).toThrow("a seal does not open");
    expect(await attempt("analyst", target, selection, claimNoRecords)).toThrow("a seal does not open");
  });

  test("gets no key to another dataset under an allowed dataset's header", async () => {
    const salaries = await write({ scheme, dataset: "salaries" });
    const leaf = { records: { start: 2, end: 3 } };
    const renamed = ({ head }) => ({ head: replaceLast(head, "salaries", "payments") });
    const borrowed = () => ({ head: planRead(cluster, target, leaf).head });
    expect((await attempt("analyst", target, leaf, honestly))()).toBe("14:00:00.000");
    await expect(attempt("analyst", salaries, leaf, honestly)).rejects.toMatchObject(DENIED);
    expect(await attempt("analyst", salaries, leaf, renamed)).toThrow("a seal does not open");
    expect(await attempt("analyst", salaries, leaf, borrowed)).toThrow("a seal does not open");
  });

  test("gets no key by claiming to have written the file", async () => {
    const leaf = { records: { start: 1, end: 2 } };
    const mine = ({ head }) => ({ head: replaceLast(head, "writer", "shifts") });
    await expect(attempt("shifts", target, leaf, mine)).rejects.toMatchObject(DENIED);
    const both = (truth) => ({ ...mine(truth), ...claimTheHour(truth) });
    expect(await attempt("shifts", target, leaf, both)).toThrow("a seal does not open");
  });
});

describe("writers and readers", () => {
  test("a writer cannot read its own batches, or even their header row", async () => {
    await expect(texts(as.writer.decrypt(file, HOUR))).rejects.toThrow("writer may not decrypt");
    const headed = await write({ preamble: "at\n" });
    await expect(texts(as.writer.decrypt(headed, span("14:00", "14:00")))).rejects.toMatchObject(DENIED);
  });

  test("a reader cannot write", async () => {
    const writing = as.analyst.encrypt(INSIDE, { time: at, dataset: "payments" });
    await expect(writing).rejects.toThrow("analyst may not encrypt");
  });

  test("a writer gets neither a seal nor a manifest's receipt in another's name", async () => {
    const core = new wasm.Core(cluster.description);
    const { certificates } = await callOnce(cluster, secrets.writer, 1, "keys", { name: "default" });
    const ask = (writer: string) => {
      const options = { writer, dataset: "payments", labels: {}, timed: false };
      const batcher = new wasm.Batcher(core, certificates[0], options, new Uint8Array());
      batcher.push(Uint8Array.of(1), Uint32Array.of(1), new Float64Array());
      batcher.flush();
      const exchanges = [
        core.sealBatch(batcher.head, batcher.take()[0].bytes),
        core.signManifest(batcher.head, []),
      ];
      return Promise.all(
        exchanges.map(({ request }) =>
          callOnce(cluster, secrets.writer, 1, "evaluate", { request, call: "forged" }).then(
            () => "a share",
            ({ message }) => message,
          ),
        ),
      );
    };
    expect(await ask("writer")).toEqual(["a share", "a share"]);
    expect(await ask("admin")).toEqual(Array(2).fill("writer may not write in another writer's name"));
  });
});

describe("rules", () => {
  test("two adjacent windows read as one, but a gap between windows stays shut", async () => {
    expect(await texts(as.shifts.decrypt(file, HOUR))).toEqual(INSIDE);
    expect(await texts(as.shifts.decrypt(await write({ grain: "1h" }), HOUR))).toEqual(INSIDE);
    await expect(texts(as.shifts.decrypt(file, span("14:00", "17:00")))).rejects.toMatchObject({
      allowed: [HOUR, span("16:00", "17:00")],
    });
  });

  test("a label must be there, with the rule's value", async () => {
    const labelled = await write({ labels: { region: "eu", tier: "gold" } });
    expect(await texts(as.regional.decrypt(labelled))).toEqual(TIMES);
    await expect(texts(as.regional.decrypt(file))).rejects.toMatchObject(DENIED);
    await expect(texts(as.regional.decrypt(await write({ labels: { region: "us" } })))).rejects.toMatchObject(
      DENIED,
    );
  });

  test("an expired rule, or none, allows nothing", async () => {
    await expect(texts(as.former.decrypt(file))).rejects.toThrow("it expired at 2020-01-01T00:00:00Z");
    await expect(texts(as.idle.decrypt(file))).rejects.toMatchObject(DENIED);
    await expect(as.idle.encrypt(["row"])).rejects.toMatchObject(DENIED);
  });
});

test("the walk-through of a writer, an analyst and an auditor runs", async () => {
  const { status, stdout, stderr } = await runNode([
    fileURLToPath(new URL("../examples/dist/access.js", import.meta.url)),
  ]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout.match(/T\d\d:\d\d(?=.*cents)/g)).toEqual(["T14:00", "T14:15", "T14:30", "T14:45"]);
  expect(stdout.match(/^ {2}DENIED/gm)).toHaveLength(3);
  expect(stdout).toMatch(/analyst decrypt released: 4 records, "chargeback review"/);
  expect(stdout.match(/is whole/g)).toHaveLength(3);
});
