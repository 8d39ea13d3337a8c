// Files of the atse scheme, and rows taken out of them.

import { inspect, type RecordsKey, verify } from "@keymoot/sdk";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { at, between, enrol, span } from "./access-helpers.ts";
import { collect, TestCluster, texts } from "./harness/cluster.ts";
import { failureOf, flipped, rows } from "./harness/data.ts";

const ROWS = rows(21);
const TIMES = ["13:30", "14:00", "14:20", "14:40", "15:00", "17:00"];
const HOUR = span("14:00", "15:00");
const CSV = ["time,value\n", ...TIMES.map((time, i) => `2026-03-01T${time}Z,${i}\n`)];

let cluster: TestCluster;
let key: RecordsKey;
let analyst: RecordsKey;
let file: Uint8Array;
let timed: Uint8Array;

beforeAll(async () => {
  cluster = await TestCluster.start({ keys: { default: "records", events: "atse", other: "atse" } });
  const { principals, secrets } = await enrol(cluster, "analyst");
  const rule = { principal: "analyst", key: "events", operations: ["decrypt"], ...between("14:00", "14:30") };
  await cluster.setPolicy({ principals, rules: [rule] });
  key = cluster.admin.records("events");
  analyst = (await cluster.connect({ identity: secrets.analyst })).records("events");
  file = await key.encrypt(ROWS, { dataset: "plain", reason: "the first file" });
  timed = await key.encrypt(TIMES, { time: at });
});
afterEach(() => cluster.revive());
afterAll(() => cluster?.stop());

const dataOf = (entries) => entries.map(({ data }) => Buffer.from(data).toString());
const logged = async (reason) =>
  (await cluster.admin.audit.query()).accesses.filter((access) => access.reason === reason);

describe("a file", () => {
  test("is of the key's scheme, and reads whole and by range", async () => {
    expect(await inspect(file)).toMatchObject({ records: 21, header: { scheme: "atse" } });
    expect(await texts(key.decrypt(file))).toEqual(ROWS);
    for (const range of [
      [0, 1],
      [3, 17],
      [20, 99],
      [5, 5],
    ])
      expect(await texts(key.decrypt(file, { range }))).toEqual(ROWS.slice(...range));
    expect(await texts(key.decrypt(timed, HOUR))).toEqual(["14:00", "14:20", "14:40"]);
  });

  test("takes one request for its group and one for its manifest, and one to read", async () => {
    expect((await logged("the first file")).map(({ elements }) => elements)).toEqual([21, 0]);
    await collect(key.decrypt(file, { range: [2, 19], reason: "a range" }));
    const [access, ...others] = await logged("a range");
    expect([access.elements, access.file.parts.length, others]).toEqual([17, 17, []]);
  });

  test("may hold no records", async () => {
    const empty = await key.encrypt([]);
    expect(await verify(empty, { cluster: cluster.description })).toMatchObject({ records: 0 });
    expect(await texts(key.decrypt(empty))).toEqual([]);
    expect(await collect(key.extractRows(empty))).toEqual([]);
  });

  test("needs a key of its own kind", async () => {
    const wrong = { code: "WRONG_KEY_KIND" };
    await expect(key.encrypt(ROWS, { scheme: "hise" })).rejects.toMatchObject(wrong);
    await expect(cluster.admin.records("default").encrypt(ROWS, { scheme: "atse" })).rejects.toMatchObject(
      wrong,
    );
  });

  test("gives a reader its window and no more", async () => {
    const allowed = span("14:00", "14:30");
    expect(await texts(analyst.decrypt(timed, allowed))).toEqual(["14:00", "14:20"]);
    await expect(texts(analyst.decrypt(timed, HOUR))).rejects.toMatchObject({
      code: "DENIED",
      allowed: [allowed],
    });
    await expect(texts(analyst.decrypt(file))).rejects.toMatchObject({ code: "DENIED" });
  });

  test("withholds a leaf that reaches outside the window", async () => {
    const coarse = await key.encrypt(TIMES, { time: at, grain: 2 });
    const mixed = await key.encrypt(["14:00", "14:10", "14:20", "14:40"], { time: at, grain: 2 });
    const [window, withheld] = [span("14:00", "14:30"), []];
    const onWithheld = (leaves) => withheld.push(...leaves);
    expect(await texts(analyst.decrypt(mixed, { ...window, onWithheld }))).toEqual(["14:00", "14:10"]);
    expect(withheld).toMatchObject([{ first: 2, count: 2 }]);
    await expect(texts(analyst.decrypt(coarse, window))).rejects.toMatchObject({ code: "WITHHELD" });
  });

  test("fails to verify or decrypt with a changed byte anywhere in its batch", async () => {
    const [{ offset, length }] = (await inspect(file)).batches;
    for (let place = offset; place < offset + length; place += Math.floor(length / 7)) {
      const damaged = flipped(file, place);
      await expect(verify(damaged, { cluster: cluster.description, threads: 0 })).rejects.toMatchObject({
        code: "DAMAGED_DATA",
      });
    }
    await expect(texts(key.decrypt(flipped(file, offset + length - 1)))).rejects.toMatchObject({
      code: "DAMAGED_DATA",
    });
  });

  test("goes through the command as a CSV: a window, verify and salvage", async () => {
    const input = cluster.write("day.csv", CSV.join(""));
    const encrypt = [
      "encrypt",
      input,
      "-o",
      "day.km",
      "--key",
      "events",
      "--scheme",
      "atse",
      "--time-field",
      "time",
    ];
    expect(await cluster.keymoot(encrypt)).toMatchObject({ status: 0, stderr: "" });
    const { from, to } = between("14:00", "14:30");
    const [window, verified] = await Promise.all([
      cluster.keymoot(["decrypt", "day.km", "--identity", "analyst.identity", "--from", from, "--to", to]),
      cluster.keymoot(["verify", "day.km"]),
    ]);
    expect(window).toMatchObject({ status: 0, stdout: CSV[0] + CSV[2] + CSV[3] });
    expect(verified).toMatchObject({ status: 0, stdout: expect.stringMatching(/scheme +atse/) });

    const cut = file.subarray(0, -9);
    await expect(texts(key.decrypt(cut))).rejects.toMatchObject({ code: "DAMAGED_DATA" });
    expect(await cluster.keymoot(["decrypt", "--salvage", cluster.write("cut.km", cut)])).toMatchObject({
      status: 0,
      stdout: ROWS.join(""),
      stderr: expect.stringContaining("no manifest"),
    });
  });
});

describe("a row", () => {
  test("is taken out with no server, and decrypts alone with its number and time", async () => {
    for (const server of cluster.servers) server.hang();
    const taken = await collect(key.extractRows(timed, HOUR));
    await cluster.revive();
    expect(taken).toHaveLength(3);
    expect(Buffer.from(taken[1]).includes("14:20")).toBe(false);
    const entries = await key.decryptRows([taken[1]], { reason: "one row" });
    expect([entries, dataOf(entries)]).toMatchObject([[{ index: 2, time: at("14:20") }], ["14:20"]]);
    expect(await logged("one row")).toMatchObject([
      { elements: 1, file: { parts: [{ first: 2, count: 1 }] } },
    ]);
  });

  test("goes with the others of its file in one request, in any order and with repeats", async () => {
    const [these, those] = await Promise.all([file, timed].map((source) => collect(key.extractRows(source))));
    const mixed = [...these.toReversed(), those[4], these[3], these[3], those[0]];
    const entries = await key.decryptRows(mixed, { reason: "many rows" });
    expect(dataOf(entries)).toEqual([...ROWS.toReversed(), "15:00", ROWS[3], ROWS[3], "13:30"]);
    expect((await logged("many rows")).map(({ elements }) => elements)).toEqual([23, 2]);
    expect(await key.decryptRows([])).toEqual([]);
  });

  test("may come from any of many batches", async () => {
    const wide = ["a", "b", "c"].map((letter) => letter.repeat(1 << 20));
    const source = await key.encrypt(wide);
    expect((await inspect(source)).batches.length).toBeGreaterThan(1);
    const [a, b, c] = await collect(key.extractRows(source));
    const entries = await key.decryptRows([c, a, b]);
    expect(entries.map(({ index, data }) => [index, data[0], data.length])).toEqual([
      [2, 99, 1 << 20],
      [0, 97, 1 << 20],
      [1, 98, 1 << 20],
    ]);
  });

  test("holds a whole leaf, if the grain is coarser", async () => {
    const taken = await collect(key.extractRows(await key.encrypt(ROWS, { grain: 4 }), { range: [5, 6] }));
    expect(dataOf(await key.decryptRows(taken))).toEqual(ROWS.slice(4, 8));
  });

  test("is under its file's policy", async () => {
    const taken = await collect(key.extractRows(timed));
    expect(dataOf(await analyst.decryptRows(taken.slice(1, 3)))).toEqual(["14:00", "14:20"]);
    await expect(analyst.decryptRows(taken.slice(1, 4))).rejects.toMatchObject({ code: "DENIED" });
  });

  test("is refused if it is changed, or is not what the reader expects", async () => {
    const [good, row] = await collect(key.extractRows(file, { range: [6, 8] }));
    for (let place = 0; place < row.length; place += 41)
      expect((await failureOf(key.decryptRows([flipped(row, place)]))).code).toMatch(
        /DAMAGED_DATA|UNSUPPORTED_VERSION|UNEXPECTED_FILE|WRONG_CLUSTER/,
      );
    await expect(key.decryptRows([good, row.subarray(0, -1)], { reason: "doomed" })).rejects.toThrow(
      /^row 1: /,
    );
    expect(await logged("doomed")).toEqual([]);
    const unexpected = { code: "UNEXPECTED_FILE" };
    await expect(key.decryptRows([row], { dataset: "cards" })).rejects.toMatchObject(unexpected);
    await expect(key.decryptRows([row], { writer: "analyst" })).rejects.toMatchObject(unexpected);
    await expect(cluster.admin.records("other").decryptRows([row])).rejects.toMatchObject(unexpected);
  });

  test("is refused if its group claims a false count", async () => {
    const [row] = await collect(key.extractRows(await key.encrypt(ROWS, { grain: 3 }), { range: [0, 1] }));
    const counts = Buffer.from(Uint32Array.of(21, 7).buffer);
    const place = Buffer.from(row).indexOf(counts);
    expect(place).toBeGreaterThan(0);
    await expect(key.decryptRows([flipped(row, place)])).rejects.toThrow(/root and count/);
  });

  test("cannot be taken out of a file of another scheme", async () => {
    const records = cluster.admin.records("default");
    await expect(collect(records.extractRows(await records.encrypt(ROWS)))).rejects.toThrow(
      /scheme is keytree/,
    );
  });

  test("goes through the command even if its line is longer than any record", async () => {
    const [row] = await collect(key.extractRows(await key.encrypt([new Uint8Array(13 << 20)])));
    const input = Buffer.from(row).toString("base64");
    const { status, bytes } = await cluster.keymoot(["rows", "decrypt", "--key", "events"], { input });
    expect([status, bytes.length]).toEqual([0, (13 << 20) + 1]);
  });

  test("goes through the command as a line of base64", async () => {
    const path = cluster.write("plain.km", file);
    for (const server of cluster.servers) server.hang();
    const extracted = await cluster.keymoot(["rows", "extract", path, "--range", "3:6"]);
    await cluster.revive();
    const [first, , last] = extracted.stdout.split("\n");
    const decrypt = (input) => cluster.keymoot(["rows", "decrypt", "--key", "events"], { input });
    const [good, bad] = await Promise.all([
      decrypt(`${last}\r\n\n${first}`),
      decrypt(`${first}\nnot a row\n`),
    ]);
    expect(good).toMatchObject({ status: 0, stdout: "record 5\nrecord 3\n" });
    expect(bad).toMatchObject({ status: 5, stdout: "", stderr: expect.stringContaining("line 2: ") });
  });
});
