import { existsSync } from "node:fs";
import { generateIdentity } from "@keymoot/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestCluster } from "./harness/cluster.ts";
import { DAY, HEADER, HOUR, iso, ledger, TIMED_CSV } from "./harness/ledger.ts";

const [a, b, c] = [0, 1, 2].map((hour) => ledger(2, { from: DAY + hour * HOUR, stepMs: 1000 }));
const FILES = {
  a: `Monday's ledger\n${HEADER}${a.join("").trimEnd()}`,
  b: `\ufeffTuesday's ledger\r\n${HEADER.replace("\n", "\r\n")}${b.join("")}`,
  other: `time,id,note\n${c.join("")}`,
  empty: HEADER.trimEnd(),
};
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await TestCluster.start();
  for (const [name, input] of Object.entries(FILES))
    await cluster.keymoot(["encrypt", ...TIMED_CSV, "-o", name], { input });
});
afterAll(() => cluster?.stop());

const decrypt = (...args) => cluster.keymoot(["decrypt", ...args]);

test("many files make one table: one header row, and a line ending where a file lacks its last", async () => {
  expect((await decrypt("empty", "a", "empty", "b", "a")).stdout).toBe(
    `${FILES.a}\n${b.join("")}${a.join("").trimEnd()}`,
  );
});

test("a window spans files, and passes over those outside it whatever their header", async () => {
  const { stdout } = await decrypt(
    "other",
    "a",
    "b",
    "other",
    "--from",
    iso(DAY + 1000),
    "--to",
    iso(DAY + HOUR + 1000),
  );
  expect(stdout).toBe(`Monday's ledger\n${HEADER}${a[1]}${b[0]}`);
});

test("an empty window gives one header row", async () => {
  expect((await decrypt("a", "other", "--to", iso(DAY))).stdout).toBe("time,id,note\n");
});

test("another header row is refused, unless the files are wanted verbatim", async () => {
  const { status, stderr } = await decrypt("a", "other", "-o", "mixed.csv");
  expect([status, stderr]).toEqual([2, expect.stringMatching(/other: its header row differs.*--verbatim/)]);
  expect(existsSync(cluster.path("mixed.csv"))).toBe(false);
  expect((await decrypt("a", "other", "--verbatim")).stdout).toBe(FILES.a + FILES.other);
});

test("an error names its file, and record numbers do not span files", async () => {
  cluster.write("junk", "not encrypted");
  expect(await decrypt("a", "junk")).toMatchObject({
    status: 5,
    stderr: expect.stringContaining("junk: this is not"),
  });
  expect(await decrypt("a", "b", "--range", "0:1")).toMatchObject({ status: 2, stdout: "" });
});

test("a leaf that is withheld in one file does not keep the next from being read", async () => {
  const reader = await generateIdentity();
  const window = ["--from", iso(DAY + 500), "--to", iso(DAY + 2 * HOUR)];
  const allowed = await cluster.keymoot([
    "allow",
    reader.publicPart,
    "--key",
    "default",
    "--op",
    "decrypt",
    ...window,
  ]);
  expect(allowed.status, allowed.stderr).toBe(0);
  expect(
    await decrypt("a", "b", ...window, "--identity", cluster.write("reader", reader.secret)),
  ).toMatchObject({
    status: 3,
    stdout: `Monday's ledger\n${HEADER}${a[1]}${b.join("")}`,
    stderr: expect.stringContaining("a: withheld: 1 leaf"),
  });
});
