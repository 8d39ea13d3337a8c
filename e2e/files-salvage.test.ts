import { type BatchInfo, inspect, type RecordsKey } from "@keymoot/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestCluster, texts } from "./harness/cluster.ts";
import { flipped } from "./harness/data.ts";
import { DAY, ledger } from "./harness/ledger.ts";

// Two rows fill a batch.
const rows = ledger(6, { width: 1 << 20, stepMs: 1000 });
const write = () => key.encrypt(rows, { time: (_, i) => DAY + i * 1000 });
let cluster: TestCluster;
let key: RecordsKey;
let file: Uint8Array;
let batches: BatchInfo[];

beforeAll(async () => {
  cluster = await TestCluster.start();
  key = cluster.admin.records("default");
  file = await write();
  ({ batches } = await inspect(file));
});
afterAll(() => cluster?.stop());

async function salvage(bytes, options = {}) {
  let losses = {};
  const onSalvaged = (report) => {
    losses = report;
  };
  const found = await texts(key.decrypt(bytes, { ...options, salvage: true, onSalvaged }));
  return { found: found.map((row) => rows.indexOf(row)), ...losses };
}

test("a whole file has nothing missing", async () => {
  expect(await salvage(file)).toMatchObject({
    found: [0, 1, 2, 3, 4, 5],
    gaps: [],
    unknownFrom: undefined,
    skippedBytes: 0,
  });
});

test("a cut file gives its whole batches, or a window of them", async () => {
  const cut = file.subarray(0, batches[2].offset + 500);
  const losses = { gaps: [], unknownFrom: 4, skippedBytes: 500, span: { from: DAY, to: DAY + 4000 } };
  expect(await salvage(cut)).toEqual({ found: [0, 1, 2, 3], ...losses });
  expect(await salvage(cut, { from: DAY + 1000, to: DAY + 3000 })).toEqual({ found: [1, 2], ...losses });
  expect(await salvage(file.subarray(0, batches[0].offset))).toMatchObject({ found: [], unknownFrom: 0 });
});

test("a loss is an error unless the caller takes the report", async () => {
  const cut = file.subarray(0, batches[1].offset);
  await expect(texts(key.decrypt(cut, { salvage: true }))).rejects.toMatchObject({
    code: "DAMAGED_DATA",
    message: expect.stringContaining("any records from 2 on are missing"),
  });
});

// A batch of two leaves has a front of 204 bytes, then 3 hashes, 3 frames of 128 and 3 seals of 80.
test.each([
  ["length", 2],
  ["receipt", 130],
  ["root's seal", 204 + 3 * 32 + 3 * 128 + 2 * 80 + 5],
  ["ciphertext", 1 << 20],
])("a batch with a changed %s is a gap", async (_, at) => {
  expect(await salvage(flipped(file, batches[1].offset + at))).toMatchObject({
    found: [0, 1, 4, 5],
    gaps: [[2, 4]],
    unknownFrom: undefined,
    skippedBytes: batches[1].length,
  });
});

test("a batch from another file by the same writer has no receipt here", async () => {
  const [mixed, { offset, length }] = [file.slice(), batches[2]];
  mixed.set((await write()).subarray(offset, offset + length), offset);
  expect(await salvage(mixed)).toMatchObject({ found: [0, 1, 2, 3], gaps: [[4, 6]] });
});

test("the command says what is missing", async () => {
  const damaged = cluster.write(
    "damaged.km",
    flipped(file, batches[0].offset + 5000).subarray(0, batches[2].offset + 9),
  );
  const { status, stdout, stderr } = await cluster.keymoot(["decrypt", "--salvage", damaged]);
  expect([status, stdout === rows[2] + rows[3]]).toEqual([0, true]);
  expect(stderr).toContain(
    "missing: 2 records (0 to 1); the file has no manifest, so any records from 4 on are missing",
  );
});
