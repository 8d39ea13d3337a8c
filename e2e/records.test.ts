// Records through the SDK, against a healthy cluster.

import { randomBytes } from "node:crypto";
import { getEventListeners } from "node:events";
import { openAsBlob } from "node:fs";
import { generateIdentity, inspect, type RecordsKey, verify } from "@keymoot/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { collect, TestCluster, texts } from "./harness/cluster.ts";
import { runNode } from "./harness/command.ts";
import { failureOf, flipped, rows } from "./harness/data.ts";
import { startDouble } from "./harness/double.ts";

let cluster: TestCluster;
let key: RecordsKey;
beforeAll(async () => {
  cluster = await TestCluster.start({ keys: { default: "records", other: "records" } });
  key = cluster.admin.records("default");
});
afterAll(() => cluster.stop());

const everySecond = (_, i) => 1000 * i;
const leavesOf = async (file) => (await inspect(file)).batches.reduce((sum, { leaves }) => sum + leaves, 0);

describe.each(["keytree", "hise"])("%s", (scheme) => {
  test.each([0, 1, 2, 5, 17])("%i records come back", async (count) => {
    const file = await key.encrypt(rows(count), { scheme });
    expect(await inspect(file)).toMatchObject({ records: count, header: { scheme } });
    expect(await texts(key.decrypt(file))).toEqual(rows(count));
  });

  test("records of any length come back, and none is in the clear", async () => {
    const records = [0, 1, 0, 64, 65_536, 1_100_000, 0].map((length) => randomBytes(length));
    const file = await key.encrypt(records, { scheme });
    const hex = (list) => list.map((record) => Buffer.from(record).toString("hex"));
    expect(hex(await collect(key.decrypt(file)))).toEqual(hex(records));
    expect(Buffer.from(file).includes(records[3])).toBe(false);
  });

  test("ranges of numbers are half-open, and may cut through a leaf", async () => {
    const file = await key.encrypt(rows(21), { scheme, grain: 2 });
    for (const range of [
      [0, 0],
      [0, 1],
      [3, 18],
      [20, 99],
      [21, 22],
    ]) {
      expect(await texts(key.decrypt(file, { range }))).toEqual(rows(21).slice(...range));
    }
  });

  test("windows of time are half-open, in unsorted input too", async () => {
    const times = [5000, 1000, 1999, 2000, -1, 999, 1000];
    const file = await key.encrypt(rows(7), { scheme, time: (_, i) => times[i] });
    const entries = await collect(key.decrypt(file, { from: 1000, to: new Date(2000) }).entries());
    expect(entries.map(({ index, time }) => [index, time])).toEqual([
      [1, 1000],
      [2, 1999],
      [6, 1000],
    ]);
    expect(await texts(key.decrypt(file, { to: 0 }))).toEqual(["record 4"]);
    expect(await texts(key.decrypt(file, { from: 5001 }))).toEqual([]);
  });
});

test.each([
  [undefined, 40],
  [1, 80],
  [64, 2],
  ["10s", 4],
  ["1m", 1],
])("a grain of %s makes %i leaves", async (grain, leaves) => {
  const file = await key.encrypt(rows(80), { grain, time: (_, i) => 500 * i });
  expect(await leavesOf(file)).toBe(leaves);
  expect(await texts(key.decrypt(file, { from: 9500, to: 10_500 }))).toEqual(["record 19", "record 20"]);
});

test("a stream is encrypted as it flows, and a range of it is read from part of the file", async () => {
  const records = rows(3000).map((row) => row.padEnd(2000));
  const stream = ReadableStream.from(records).pipeThrough(
    key.encryptStream({ grain: 50, time: everySecond }),
  );
  const file = Buffer.concat(await collect(stream));
  expect((await inspect(file)).batches.length).toBeGreaterThan(2);
  expect((await texts(key.decrypt(file))).join()).toBe(records.join());

  let fetched = 0;
  const read = async (offset, length) => {
    fetched += length;
    return file.subarray(offset, offset + length);
  };
  const window = await texts(key.decrypt({ size: file.length, read }, { from: 1_500_000, to: 1_502_000 }));
  expect(window).toEqual(records.slice(1500, 1502));
  expect(fetched).toBeLessThan(file.length / 20);
});

test("a stream whose source fails gives that error, and no finished file", async () => {
  async function* source() {
    yield "one";
    throw new Error("the source broke");
  }
  await expect(collect(ReadableStream.from(source()).pipeThrough(key.encryptStream()))).rejects.toThrow(
    "the source broke",
  );
});

test("a file may be a Blob, in memory or on disk, or an ArrayBuffer", async () => {
  const file = await key.encrypt(rows(3));
  for (const source of [new Blob([file]), await openAsBlob(cluster.write("blob.km", file)), file.buffer]) {
    expect(await texts(key.decrypt(source))).toEqual(rows(3));
  }
});

test.each([
  ["a lone string", () => key.encrypt("text")],
  ["a record that is a number", () => key.encrypt([1])],
  ["a time with no zone", () => key.encrypt(["a"], { time: () => "2026-03-01T14:00" })],
  ["a grain of nothing", () => key.encrypt(["a"], { grain: 0 })],
  ["a duration for records with no times", () => key.encrypt(["a"], { grain: "1s" })],
  ["an unknown scheme", () => key.encrypt(["a"], { scheme: "rot13" })],
  ["a window of a file with no times", async () => texts(key.decrypt(await key.encrypt(["a"]), { from: 0 }))],
  ["a backward range", async () => texts(key.decrypt(await key.encrypt(["a"]), { range: [2, 1] }))],
])("%s is the caller's mistake", async (_, call) => {
  await expect(call()).rejects.toMatchObject({ code: "INVALID_INPUT" });
});

test("a reader can insist on the key, the dataset and the writer", async () => {
  const file = await key.encrypt(["a"], { dataset: "ledger" });
  expect(await texts(key.decrypt(file, { dataset: "ledger", writer: "admin" }))).toEqual(["a"]);
  for (const reading of [
    cluster.admin.records("other").decrypt(file),
    key.decrypt(file, { dataset: "default" }),
    key.decrypt(file, { writer: "alice" }),
  ]) {
    await expect(texts(reading)).rejects.toMatchObject({ code: "UNEXPECTED_FILE" });
  }
});

test.each(["keytree", "hise"])("a changed byte of a %s file never gives a wrong record", async (scheme) => {
  const file = await key.encrypt(rows(2), { scheme, time: everySecond, preamble: "head" });
  for (let at = 0; at < file.length; at += 53) {
    const damaged = flipped(file, at);
    for (const reading of [
      () => texts(key.decrypt(damaged)),
      () => verify(damaged, { cluster: cluster.description }),
    ]) {
      expect((await failureOf(reading())).code, `byte ${at}`).toMatch(
        /DAMAGED_DATA|UNSUPPORTED_VERSION|WRONG_CLUSTER/,
      );
    }
  }
});

test("an identity that the policy does not know is refused, whether or not it waits to be greeted", async () => {
  const identity = (await generateIdentity()).secret;
  await expect(cluster.connect({ identity })).rejects.toMatchObject({ code: "DENIED" });
  const stranger = await cluster.connect({ identity, lazy: true });
  const file = await key.encrypt(["a"]);
  await expect(texts(stranger.records("default").decrypt(file))).rejects.toMatchObject({ code: "DENIED" });
  await expect(stranger.keys()).rejects.toMatchObject({ code: "DENIED" });
});

describe("a signal", () => {
  const reason = new Error("no longer wanted");

  test("that has fired stops every call, with its reason", async () => {
    const [signal, file] = [AbortSignal.abort(reason), await key.encrypt(["a"])];
    const { admin } = cluster.admin;
    const order = admin.sign(await admin.draftKey("unwanted", "records"));
    for (const call of [
      () => cluster.connect({ signal }),
      () => key.encrypt(["a"], { signal }),
      () => texts(key.decrypt(file, { signal })),
      () => cluster.admin.keys({ signal }),
      () => cluster.admin.key("default", { signal }),
      () => admin.status({ signal }),
      () => admin.policy({ signal }),
      () => admin.createKey("unwanted", "records", { signal }),
      () => admin.apply(order, { signal }),
    ]) {
      await expect(call(), String(call)).rejects.toBe(reason);
    }
  });

  test("stops an endless encryption, and the client works afterwards", async () => {
    const stop = new AbortController();
    function* endless() {
      for (;;) yield "x".repeat(1000);
    }
    const options = { grain: 1000, signal: stop.signal, onProgress: () => stop.abort(reason) };
    await expect(key.encrypt(endless(), options)).rejects.toBe(reason);
    expect(await texts(key.decrypt(await key.encrypt(["a"])))).toEqual(["a"]);
  });

  test("that many calls share gets one listener, which goes when they end", async () => {
    const { signal } = new AbortController();
    const calls = rows(20).map(() => cluster.admin.keys({ signal }));
    expect(getEventListeners(signal, "abort")).toHaveLength(1);
    await Promise.all(calls);
    expect(getEventListeners(signal, "abort")).toHaveLength(0);
  });

  test("stops only its own call, when two wait for the same key", async () => {
    const [kms, stop] = [await cluster.connect(), new AbortController()];
    const [stopped, other] = [kms.key("default", { signal: stop.signal }), kms.key("default")];
    stop.abort(reason);
    await expect(stopped).rejects.toBe(reason);
    expect((await other).name).toBe("default");
  });
});

test("1,000 calls at once each get their own answer", async () => {
  const file = await key.encrypt(rows(1000), { grain: 50 });
  const kms = await cluster.connect();
  const fresh = kms.records("default");
  // Most are of the cheapest kind, to keep the test short.
  const call = async (row, i) => {
    if (i % 50 === 0) expect(await texts(fresh.decrypt(await fresh.encrypt([row])))).toEqual([row]);
    else if (i % 5 === 0) expect(await texts(fresh.decrypt(file, { range: [i, i + 1] }))).toEqual([row]);
    else expect((await kms.keys()).map(({ name }) => name)).toEqual(["default", "other"]);
  };
  await Promise.all(rows(1000).map(call));
});

test("calls at once share one lookup of their key", async () => {
  let lookups = 0;
  const double = await startDouble(cluster, 1, ({ method, forward }) => {
    if (method === "keys") lookups++;
    return forward();
  });
  const kms = await cluster.connect({ cluster: cluster.rerouted({ 1: double.url }) });
  // Each of these waits for every server, so the double has counted all that came before.
  await kms.admin.policy();
  await Promise.all(rows(20).map(() => kms.key("default")));
  await kms.admin.policy();
  double.close();
  expect(lookups).toBe(1);
});

test("a client that is never closed lets Node end", async () => {
  const program = `
    import { connect } from "@keymoot/sdk";
    const kms = await connect({ cluster: process.env.CLUSTER, identity: process.env.IDENTITY });
    const key = kms.records("default");
    const file = await key.encrypt(Array(50).fill("enough for a worker thread"));
    for await (const record of key.decrypt(file, { range: [0, 1] })) process.stdout.write(record);`;
  const env = { CLUSTER: JSON.stringify(cluster.description), IDENTITY: cluster.admins[0].secret };
  const run = await runNode(["--input-type=module", "-e", program], { cwd: import.meta.dirname, env });
  expect(run).toMatchObject({ status: 0, stdout: "enough for a worker thread", stderr: "" });
});
