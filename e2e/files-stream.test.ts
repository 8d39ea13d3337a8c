import { readdirSync, readFileSync } from "node:fs";
import { inspect, type RecordsKey } from "@keymoot/sdk";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { flushDelay } from "../sdk-ts/src/records/flush.ts";
import { collect, TestCluster, texts } from "./harness/cluster.ts";
import { DAY, HEADER, iso, launch, ledger, TIMED_CSV } from "./harness/ledger.ts";

let cluster: TestCluster;
let key: RecordsKey;
const patiently = { timeout: 30_000, interval: 50 };

beforeAll(async () => {
  cluster = await TestCluster.start();
  key = cluster.admin.records("default");
});
afterAll(() => cluster?.stop());

function start(args, options?) {
  const running = launch(cluster, args, options);
  onTestFinished(() => void running.child.kill("SIGKILL"));
  return running;
}

const salvaged = (bytes) => texts(key.decrypt(bytes, { salvage: true, onSalvaged() {} }));
const until = (bytes, records) =>
  vi.waitFor(async () => expect(await salvaged(bytes())).toEqual(records), patiently);

describe("a slow live stream", () => {
  test("is flushed by default, newest row included, and a killed writer's file is salvaged", async () => {
    const rows = ledger(3);
    const { child, ended, output } = start(["encrypt", ...TIMED_CSV]);
    child.stdin.write(HEADER + rows.join(""));
    await until(output, rows);
    child.kill("SIGKILL");
    await ended;

    const refused = await cluster.keymoot(["decrypt"], { input: output() });
    expect(refused).toMatchObject({ status: 5, stdout: "", stderr: expect.stringContaining("--salvage") });
    expect(await cluster.keymoot(["decrypt", "--salvage"], { input: output() })).toMatchObject({
      status: 0,
      stdout: HEADER + rows.join(""),
      stderr: expect.stringContaining("no manifest, so any records from 3 on are missing"),
    });
  });

  test.each([
    ["csv", HEADER, ledger(2)],
    ["ndjson", "", [0, 1].map((i) => `{"time":"${iso(DAY + i)}"}\r\n`)],
  ])("of %s keeps the blank lines and half rows that straddle a flush", async (format, header, [a, b]) => {
    const { child, ended, output } = start([
      "encrypt",
      "--format",
      format,
      "--time-field",
      "time",
      "--flush",
      "40ms",
    ]);
    child.stdin.write(header + a + b.slice(0, 9));
    await until(output, [a]);
    child.stdin.write(b.slice(9));
    await until(output, [a, b]);
    child.stdin.write(`\n${a}`);
    await until(output, [a, b, `\n${a}`]);
    child.stdin.end("\r\n\n");
    expect((await ended).status).toBe(0);
    expect((await cluster.keymoot(["decrypt"], { input: output() })).stdout).toBe(
      `${header}${a}${b}\n${a}\r\n\n`,
    );
  });

  test("keeps the rows before a bad one", async () => {
    const rows = ledger(3);
    const { child, ended, output } = start(["encrypt", ...TIMED_CSV, "--flush", "40ms"]);
    child.stdin.write(HEADER + rows[0]);
    await until(output, [rows[0]]);
    child.stdin.write(`${rows[1]}${rows[2]}soon,3,x\n`);
    expect(await ended).toMatchObject({ status: 2, stderr: expect.stringContaining("Line 5") });
    expect(await salvaged(output())).toEqual(rows);
  });

  test("is flushed by default in encryptStream, and is given no manifest when cancelled", async () => {
    const { readable, writable } = key.encryptStream();
    const [reader, writer] = [readable.getReader(), writable.getWriter()];
    writer.write("only");
    const bytes = Buffer.concat([(await reader.read()).value, (await reader.read()).value]);
    expect(await salvaged(bytes)).toEqual(["only"]);
    await reader.cancel(new Error("enough"));
    await expect(writer.write("late")).rejects.toThrow("enough");
  });

  test("can be aborted while it is idle", async () => {
    const abort = new AbortController();
    const { readable, writable } = key.encryptStream({ signal: abort.signal, flushMs: 1 });
    writable.getWriter().write("only");
    const reader = readable.getReader();
    await Promise.all([reader.read(), reader.read()]);
    abort.abort(new Error("enough"));
    await expect(reader.read()).rejects.toThrow("enough");
  });
});

describe("the limit on batches", () => {
  test("is not reached by timed flushes in fifty years", () => {
    let lifetime = 0;
    for (let batch = 0; batch < 2 ** 18 - 8; batch++) lifetime += flushDelay(1500, batch, 2 ** 18);
    expect(flushDelay(1500, 2 ** 17 - 1, 2 ** 18)).toBe(1500);
    expect(lifetime).toBeGreaterThan(50 * 365 * 86_400_000);
  });

  test("makes a live stream flush less often, and lose nothing", async () => {
    const rows = ledger(150);
    async function* slowly() {
      for (const row of rows) yield await new Promise((resolve) => setTimeout(resolve, 3, row));
    }
    const file = await key.encrypt(slowly(), { flushMs: 1, maxBatches: 32, grain: 100 });
    expect((await inspect(file)).batches.length).toBeGreaterThan(16);
    expect(await texts(key.decrypt(file))).toEqual(rows);
  });

  test("ends the file whole, with every row that was taken", async () => {
    let taken = 0;
    function* endless() {
      for (;;) yield Buffer.alloc(1 << 20, taken++);
    }
    const onFull = vi.fn();
    const file = await key.encrypt(endless(), { maxBatches: 8, onFull });
    expect(onFull.mock.calls).toEqual([[taken]]);
    expect((await collect(key.decrypt(file))).map((record) => record[0])).toEqual([...Array(taken).keys()]);
    await expect(key.encrypt(endless(), { maxBatches: 8 })).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  });

  test("leaves the command's output in place, and says where to go on", async () => {
    const input = ledger(24, { width: 1 << 20 }).join("");
    const { status, stderr } = await cluster.keymoot(["encrypt", "--max-batches", "8", "-o", "full.km"], {
      input,
    });
    const { records } = await inspect(readFileSync(cluster.path("full.km")));
    expect([status, stderr]).toEqual([2, expect.stringContaining(`holds the first ${records} records`)]);
  });
});

describe("output", () => {
  const leftOver = (name) => readdirSync(cluster.dir).filter((file) => file.includes(name));

  test("is removed on Ctrl-C", async () => {
    const { child, ended } = start(["encrypt", "-o", "interrupted.km", "--flush", "20ms"]);
    child.stdin.write("a line\n");
    await vi.waitFor(
      () => expect(readFileSync(cluster.path(leftOver("interrupted")[0]))).not.toHaveLength(0),
      patiently,
    );
    child.kill("SIGINT");
    expect((await ended).signal).toBe("SIGINT");
    expect(leftOver("interrupted")).toEqual([]);
  });

  test("that does not fit leaves the old file as it was", async () => {
    const sealed = cluster.write("large.km", await key.encrypt([Buffer.alloc(1 << 20)]));
    cluster.write("kept.txt", "old");
    const wrapper = ["sh", "-c", 'ulimit -f 64; exec "$@"', "sh"];
    const { status, stderr } = await start(["decrypt", sealed, "-o", "kept.txt"], { wrapper }).ended;
    expect([status, stderr]).toEqual([1, "keymoot: cannot write kept.txt: file too large\n"]);
    expect([leftOver("kept"), readFileSync(cluster.path("kept.txt"), "utf8")]).toEqual([["kept.txt"], "old"]);
  });

  test.skipIf(process.platform !== "linux")("to a full device is an error that says so", async () => {
    const { status, stderr } = await cluster.keymoot(["encrypt", "-o", "/dev/full"], { input: "a\n" });
    expect([status, stderr]).toEqual([1, "keymoot: cannot write /dev/full: no space left on device\n"]);
  });

  test("to a closed pipe ends quietly", async () => {
    const sealed = cluster.write("piped.km", await key.encrypt([Buffer.alloc(4 << 20)]));
    const { child, ended } = start(["decrypt", sealed]);
    child.stdout.once("data", () => child.stdout.destroy());
    expect(await ended).toMatchObject({ status: 0, stderr: "" });
  });

  test("is not written over the input", async () => {
    cluster.write("same.txt", "a\n");
    expect((await cluster.keymoot(["encrypt", "same.txt", "-o", "./same.txt"])).status).toBe(2);
    expect(readFileSync(cluster.path("same.txt"), "utf8")).toBe("a\n");
  });

  test("shows progress, with rate and time left, on a terminal only", async () => {
    cluster.write("many.txt", "line\n".repeat(1100));
    const terminal = cluster.write("terminal.cjs", "process.stderr.isTTY = true");
    const env = { NODE_OPTIONS: `--require ${terminal}` };
    const { stderr } = await cluster.keymoot(["encrypt", "many.txt", "-o", "many.km"], { env });
    expect(stderr).toMatch(/1,024 records, [\d,]+ a second, 93%, \d+ \w+ left/);
    expect((await cluster.keymoot(["decrypt", "many.km", "-o", "many.out"])).stderr).toBe("");
  });
});

describe("size", () => {
  test("a record at the limit comes back, and an endless one is refused before it ends", async () => {
    const largest = Buffer.alloc(16 << 20, "x");
    const [back] = await collect(key.decrypt(await key.encrypt([largest])));
    expect(largest.equals(back)).toBe(true);
    await expect(key.encrypt([Buffer.alloc(largest.length + 1)])).rejects.toMatchObject({
      code: "LIMIT_EXCEEDED",
    });

    const { child, ended } = start(["encrypt"]);
    child.stdin.write(Buffer.alloc(17 << 20, "x"));
    expect(await ended).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/Line 1.*over the limit of 16777216/),
    });
  });

  test("a consumer that stops stops the reading, however many threads there are", async () => {
    const wide = (await cluster.connect({ threads: 64 })).records("default");
    const settle = () => new Promise((resolve) => setTimeout(resolve, 400));
    let taken = 0;
    function* megabytes() {
      for (; taken < 40; taken++) yield Buffer.alloc(1 << 20);
    }
    const pieces = wide.encryptGroups([megabytes()]);
    const head = (await pieces.next()).value;
    await settle();
    expect(taken).toBeLessThan(20);

    const file = Buffer.concat([head, ...(await collect(pieces))]);
    let fetched = 0;
    const read = async (offset, length) => {
      fetched += length;
      return file.subarray(offset, offset + length);
    };
    const batches = wide.decrypt({ size: file.length, read }).batches();
    await batches.next();
    await settle();
    expect(fetched).toBeLessThan(20 << 20);
    await batches.return();
  });

  test("the caller's thread gets turns while many rows go in and come out", async () => {
    // Rows that are slow to give and to take stand for many, and make the count independent of the machine.
    let [sinceTurn, longest] = [0, 0];
    const spend = (ms) => {
      for (const end = performance.now() + ms; performance.now() < end; );
      sinceTurn += ms;
      longest = Math.max(longest, sinceTurn);
    };
    const timer = setInterval(() => {
      sinceTurn = 0;
    }, 1);
    onTestFinished(() => clearInterval(timer));
    const encode = (row) => {
      spend(0.01);
      return row;
    };
    const file = await key.encrypt(Array(30_000).fill("row"), { grain: 10_000, encode });
    for await (const _ of key.decrypt(file)) spend(0.01);
    expect(longest).toBeLessThan(50);
  });
});
