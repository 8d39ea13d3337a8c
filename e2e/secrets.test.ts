// Single values under DiSE.

import type { SecretsKey } from "@keymoot/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { enrol } from "./access-helpers.ts";
import { TestCluster } from "./harness/cluster.ts";
import { flipped, rows } from "./harness/data.ts";

const DAMAGED = { code: "DAMAGED_DATA" };
let cluster: TestCluster;
let key: SecretsKey;
let writer: SecretsKey;
let reader: SecretsKey;

beforeAll(async () => {
  cluster = await TestCluster.start({ keys: { tokens: "secrets", other: "secrets", default: "records" } });
  const { principals, secrets } = await enrol(cluster, "writer", "reader");
  const rules = [
    { principal: "writer", key: "tokens", operations: ["wrap"] },
    { principal: "reader", key: "tokens", operations: ["unwrap"], quota: { elements: 3, per: "1h" } },
  ];
  await cluster.setPolicy({ principals, rules });
  key = cluster.admin.secrets("tokens");
  writer = (await cluster.connect({ identity: secrets.writer })).secrets("tokens");
  reader = (await cluster.connect({ identity: secrets.reader, prefer: [1, 2] })).secrets("tokens");
});
afterAll(() => cluster?.stop());

const text = (value) => value.code ?? Buffer.from(value).toString();

test.each([[[1, 2]], [[1, 3]], [[2, 3]]])("servers %j unwrap what any others wrapped", async (prefer) => {
  const wrapped = await key.wrapMany(["pin", "pin", ""]);
  expect(wrapped[0]).not.toEqual(wrapped[1]);
  const kms = await cluster.connect({ prefer, threads: 0 });
  expect((await kms.secrets("tokens").unwrapMany(wrapped)).map(text)).toEqual(["pin", "pin", ""]);
});

test("a value opens only unchanged, under its key and with its associated data", async () => {
  const options = { associatedData: "row 1" };
  const wrapped = await key.wrap("pin", options);
  expect(text(await key.unwrap(wrapped, options))).toBe("pin");
  await expect(key.unwrap(wrapped)).rejects.toMatchObject(DAMAGED);
  await expect(key.unwrap(wrapped, { associatedData: "row 2" })).rejects.toMatchObject(DAMAGED);
  await expect(cluster.admin.secrets("other").unwrap(wrapped, options)).rejects.toMatchObject(DAMAGED);
  const changed = Array.from(wrapped, (_, i) => flipped(wrapped, i));
  const outcomes = await key.unwrapEach([...changed, wrapped], options);
  expect(outcomes.map((outcome) => outcome instanceof Error)).toEqual([...changed.map(() => true), false]);
  await expect(key.unwrapMany([wrapped, changed.at(-1)], options)).rejects.toThrow(/^ciphertext 1: /);
});

test("many values keep their order and their own associated data, 512 to a request", async () => {
  const [values, reason] = [rows(520), "many"];
  const wrapped = await key.wrapMany(values, { associatedData: values, reason });
  expect((await key.unwrapMany(wrapped, { associatedData: values })).map(text)).toEqual(values);
  const { accesses } = await cluster.admin.audit.query({ key: "tokens" });
  const counts = accesses.filter((access) => access.reason === reason).map(({ elements }) => elements);
  expect(counts.sort()).toEqual([512, 8]);
  await expect(key.wrapMany(values, { associatedData: ["one"] })).rejects.toMatchObject({
    code: "INVALID_INPUT",
  });
});

test("a data key is fresh, and its wrapped form gives it back", async () => {
  const options = { associatedData: "report.pdf" };
  const [first, second] = await Promise.all([
    writer.generateDataKey(options),
    writer.generateDataKey(options),
  ]);
  expect(first.key).toHaveLength(32);
  expect(first.key).not.toEqual(second.key);
  expect(await key.unwrap(first.wrapped, options)).toEqual(first.key);
});

test("each way needs its own right, counts against the quota and is logged", async () => {
  const wrapped = await writer.wrapMany(["a", "b"]);
  await expect(writer.unwrap(wrapped[0])).rejects.toMatchObject({ code: "DENIED" });
  await expect(reader.wrap("c")).rejects.toMatchObject({ code: "DENIED" });
  // A call that is bound to fail spends nothing.
  await expect(reader.unwrapMany([...wrapped, new Uint8Array(9)])).rejects.toThrow(/^ciphertext 2: /);
  expect((await reader.unwrapMany(wrapped, { reason: "support" })).map(text)).toEqual(["a", "b"]);
  await expect(reader.unwrapMany(wrapped)).rejects.toMatchObject({ code: "QUOTA_EXCEEDED" });
  const { accesses } = await cluster.admin.audit.query({ principal: "reader" });
  expect(accesses.slice(0, 2)).toMatchObject([
    { operation: "wrap", outcome: "denied" },
    { operation: "unwrap", outcome: "released", elements: 2, reason: "support" },
  ]);
  expect(accesses[2].deniedBy.length).toBeGreaterThan(0);
});

test("the command wraps and unwraps bytes, and its exit code says what went wrong", async () => {
  const value = Buffer.from([0, 255, 10, 13]);
  const run = (line, input) => cluster.keymoot(line.split(" "), { input });
  const { bytes } = await run("wrap --key tokens --associated-data row", value);
  const runs = await Promise.all([
    run("unwrap --key tokens --associated-data row", bytes),
    run("unwrap --key tokens", bytes),
    run("unwrap --key tokens --associated-data row --identity writer.identity", bytes),
    run("wrap --key default", value),
  ]);
  expect(runs.map(({ status }) => status)).toEqual([0, 5, 3, 2]);
  expect(Buffer.concat(runs.map((done) => done.bytes))).toEqual(value);
});
