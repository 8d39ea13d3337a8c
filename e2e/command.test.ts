// `encrypt`, `decrypt`, `inspect` and `verify`, as a user runs them.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { type BatchInfo, generateIdentity, inspect } from "@keymoot/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TestCluster } from "./harness/cluster.ts";
import { flipped, rows } from "./harness/data.ts";
import { launch } from "./harness/ledger.ts";
import { samplePath } from "./harness/samples.ts";
import { noShared, sharedPath } from "./harness/shared.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start();
});
afterAll(() => cluster.stop());

const run = (line, options?) => cluster.keymoot(line.split(" "), options);
async function output(line, input?) {
  const { status, stderr, bytes } = await run(line, { input });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return bytes;
}
const text = async (line, input?) => String(await output(line, input));

test.skipIf(noShared).each([
  ["csv", 1],
  ["ndjson", 0],
])("the earthquakes in %s round-trip, and one hour of them is 9 rows", async (format, headerRows) => {
  const input = sharedPath(`data/usgs-earthquakes.${format}`);
  const original = readFileSync(input);
  const encrypted = await cluster.keymoot(["encrypt", input, "--time-field", "time", "-o", "quakes.km"]);
  expect(encrypted).toMatchObject({ status: 0, stdout: "", stderr: "" });
  expect((await output("decrypt quakes.km")).equals(original)).toBe(true);

  const lines = String(original).split(/(?<=\n)/);
  const hour = lines.filter((line) => line.includes("2018-02-02T14:"));
  expect(hour).toHaveLength(9);
  expect(await text("decrypt quakes.km --from 2018-02-02T14:00Z --to 2018-02-02T15:00Z")).toBe(
    [...lines.slice(0, headerRows), ...hour].join(""),
  );
});

test.each([
  ["nothing", "lines", ""],
  ["odd lines", "lines", Buffer.from("\n\na\r\n\xff\x00\nno newline", "latin1")],
  ["a CSV with only its header row", "csv", "a,b\n"],
])("%s comes back byte for byte through pipes", async (_, format, input) => {
  expect(await output("decrypt", await output(`encrypt --format ${format}`, input))).toEqual(
    Buffer.from(input),
  );
});

describe("a CSV", () => {
  const [header, ...body] = [
    "\ufeffat,note\r\n",
    '2026-03-01 10:00:00,"two\r\nlines"\r\n',
    "2026-03-01 10:00:30,b\r\n",
    "2026-03-01 11:00:00,c",
  ];
  let file: Uint8Array;
  beforeAll(async () => {
    cluster.write("notes.csv", header + body.join(""));
    await output(
      "encrypt notes.csv -o notes.km --time-field at --tz Europe/Paris --scheme hise --grain 1m --dataset notes",
    );
    file = readFileSync(cluster.path("notes.km"));
  });

  test.each([
    ["--range 1:2", [1]],
    ["--range 1:", [1, 2]],
    ["--range 7:9", []],
    ["--from 2026-03-01T09:00Z --to 2026-03-01T09:00:30Z", [0]],
  ])("keeps its header row with %s", async (options, wanted) => {
    expect(await text(`decrypt notes.km ${options}`)).toBe(header + wanted.map((i) => body[i]).join(""));
  });

  test("is decrypted to a file that only its owner can read, if it is as expected", async () => {
    await output("decrypt notes.km -o plain.csv --key default --dataset notes --writer admin");
    expect(readFileSync(cluster.path("plain.csv"), "utf8")).toBe(header + body.join(""));
    expect(statSync(cluster.path("plain.csv")).mode & 0o077).toBe(0);
  });

  test.each([
    "decrypt --key other",
    "decrypt --dataset other",
    "decrypt --writer other",
    "verify --writer other",
  ])("is refused by %s", async (line) => {
    expect(await run(line, { input: file })).toMatchObject({
      status: 5,
      stdout: "",
      stderr: expect.stringContaining('not "other"'),
    });
  });

  test("is refused to an unknown identity", async () => {
    cluster.write("stranger.identity", (await generateIdentity()).secret);
    expect(await run("decrypt notes.km --identity stranger.identity")).toMatchObject({
      status: 3,
      stdout: "",
    });
    expect(await run("encrypt notes.csv --identity stranger.identity")).toMatchObject({
      status: 3,
      stdout: "",
    });
  });

  test("is inspected with no cluster, and verified with no server and no identity", async () => {
    for (const server of cluster.servers) server.hang();
    const inspected = await run("inspect notes.km --json", {
      env: { KEYMOOT_CLUSTER: "", KEYMOOT_IDENTITY: "" },
    });
    const verified = await run("verify notes.km", { env: { KEYMOOT_IDENTITY: "" } });
    await cluster.revive();
    expect(JSON.parse(inspected.stdout)).toMatchObject({
      records: 3,
      header: { scheme: "hise", dataset: "notes", writer: "admin" },
      // The header row has a batch of its own.
      batches: [{ leaves: 1 }, { leaves: 2 }],
    });
    expect(verified).toMatchObject({ status: 0, stdout: expect.stringMatching(/^verified.*writer +admin/s) });
    expect(Buffer.from(file).includes("at,note")).toBe(false);
  });
});

describe("damage", () => {
  let file: Uint8Array;
  let batches: BatchInfo[];
  let twin: Uint8Array;
  beforeAll(async () => {
    // Records this long make three batches of one size, so that a swap keeps every offset.
    const records = rows(3).map((row) => row.padEnd(2 << 20));
    const key = cluster.admin.records("default");
    [file, twin] = [await key.encrypt(records), await key.encrypt(records)];
    ({ batches } = await inspect(file));
    expect(batches.map(({ length }) => length)).toEqual(Array(3).fill(batches[0].length));
  });

  const end = (i) => batches[i].offset + batches[i].length;
  const batch = (i, from = file) => from.subarray(batches[i].offset, end(i));
  const withBatches = (...parts) =>
    Buffer.concat([file.subarray(0, batches[0].offset), ...parts, file.subarray(end(2))]);

  test.each([
    ["a changed byte in the last batch", () => flipped(file, end(2) - 100_000), /damaged|does not match/],
    ["a dropped batch", () => withBatches(batch(0), batch(2)), /damaged|manifest/],
    ["a repeated batch", () => withBatches(batch(0), batch(1), batch(1)), /damaged|manifest/],
    ["reordered batches", () => withBatches(batch(0), batch(2), batch(1)), /damaged|manifest/],
    ["a batch from another file", () => withBatches(batch(0), batch(1), batch(2, twin)), /damaged|manifest/],
    ["a file cut off between batches", () => file.subarray(0, end(1)), /cut off/],
    ["an empty file", () => "", /not a Keymoot file/],
    ["another cluster's file", () => readFileSync(samplePath("keytree.km")), /another cluster/],
  ])("%s is an error, and leaves no output file", async (_, damaged, message) => {
    cluster.write("damaged.km", damaged());
    const before = readdirSync(cluster.dir);
    for (const result of await Promise.all([
      run("decrypt damaged.km -o partial"),
      run("verify damaged.km"),
    ])) {
      expect(result).toMatchObject({ status: 5, stdout: "", stderr: expect.stringMatching(message) });
    }
    expect(readdirSync(cluster.dir)).toEqual(before);
  });

  test("leaves an older output file as it was, and sends only true records down a pipe", async () => {
    const input = flipped(file, end(1) - 100_000);
    cluster.write("older", "precious");
    expect((await run("decrypt -o older", { input })).status).toBe(5);
    expect(readFileSync(cluster.path("older"), "utf8")).toBe("precious");
    const piped = await run("decrypt", { input });
    expect(piped.status).toBe(5);
    expect(["", "record 0"]).toContain(piped.stdout.trimEnd());
  });
});

describe("in a shell", () => {
  const shell = (line, redirection) =>
    launch(cluster, line.split(" "), { wrapper: ["sh", "-c", `exec "$@" ${redirection}`, "sh"] }).ended;
  beforeAll(() => output("encrypt -o line.km", "new\n"));

  test("-o /dev/stdout adds to the file that stdout is appended to", async () => {
    const log = cluster.write("log", "old\n");
    expect((await shell("decrypt line.km -o /dev/stdout", ">> log")).status).toBe(0);
    expect(readFileSync(log, "utf8")).toBe("old\nnew\n");
  });

  test("a file is not appended to itself", async () => {
    const own = cluster.write("own.txt", "a\n");
    expect(await shell("encrypt own.txt", ">> own.txt")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("stdout is the input"),
    });
    expect(readFileSync(own, "utf8")).toBe("a\n");
  });

  test("a directory on stdin is not taken for an empty input", async () => {
    const { status, stderr } = await shell("encrypt", "< .");
    expect([status, stderr]).toEqual([2, "keymoot: cannot read stdin: it is a directory\n"]);
  });

  test("a refusal keeps its exit code when nobody reads the report", async () => {
    const { child, ended } = launch(cluster, ["policy", "check", "nobody"]);
    child.stdout.destroy();
    expect(await ended).toMatchObject({ status: 3, stderr: "" });
  });

  test.skipIf(process.platform !== "linux")("a full disk behind stdout is named", async () => {
    const { status, stderr } = await shell("decrypt line.km", "> /dev/full");
    expect([status, stderr]).toEqual([1, "keymoot: cannot write stdout: no space left on device\n"]);
  });

  test("a missing TMPDIR is not blamed on the output", async () => {
    const { stderr } = await run("decrypt -o out", { input: "a", env: { TMPDIR: "absent" } });
    expect(stderr).toContain("cannot copy the input into absent");
  });

  test("a policy may come down a pipe, in UTF-8 only", async () => {
    const policy = `${await text("policy show")}\n# café\n`;
    expect(await run("policy apply -", { input: Buffer.from(policy, "latin1") })).toMatchObject({
      status: 2,
      stderr: "keymoot: cannot read stdin: it is not text in UTF-8\n",
    });
    expect(await text("policy apply -", policy)).toContain("is in force");
  });
});

test("a short command starts without the parsers and the parts of Node that it does not use", async () => {
  const probe = `process.on("exit", () => console.error([...process.moduleLoadList, ...Object.keys(require.cache)].join()))`;
  const env = { NODE_OPTIONS: `--require ${cluster.write("probe.cjs", probe)}` };
  const { stderr } = await run("encrypt", { input: "a\n", env });
  expect(stderr).toContain("commander");
  expect(stderr.match(/undici|papaparse|fastify|libsql|yaml/g)).toBeNull();
});

test.each([
  ["encrypt --frobnicate", /unknown option/],
  ["frobnicate", /unknown command/],
  ["encrypt absent.csv", /cannot read absent.csv/],
  ["encrypt --key absent", /no key named "absent"/],
  ["encrypt --format csv --time-field absent", /absent/],
  ["decrypt --range 2:1", /A ≤ B/],
  ["decrypt --range 1:2 --from 2026-03-01T00:00Z", /cannot be used with/],
  ["status --identity keymoot-secret-abc", /^[^\n]*name of a file, not a secret\n$/],
  ["identity show keymoot-secret-abc", /^keymoot: an identity's secret was given in place of [a-z ]+\n$/],
  ["key create k --order -", /--order must name a file/],
  ["audit verify --save s3://bucket/heads", /--save must name a file/],
  ["allow admin --key default --op decrypt --expires 2020-01-01Z", /--expires is in the past/],
  ["encrypt -o admin.identity", /is the identity file in use/],
  ["cluster reshare --threshold 3 -o ./cluster.json", /is the cluster file in use/],
  ["key create k --order cluster.json", /is the cluster file in use/],
  ["server init --url wss://127.0.0.1:1 --tls-key k", /both --tls-certificate and --tls-key/],
  ["server init --url ws://127.0.0.1:1 --listen 7400", /--listen must be HOST:PORT/],
  ["status --cluster admin.identity", /cluster description is not JSON\n$/],
])("`%s` is a usage error", async (line, message) => {
  expect(await run(line, { input: "a,b\n1,2\n" })).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});
