import { readFileSync } from "node:fs";
import { chainHash, wasm } from "@keymoot/sdk/internal";
import Sqlite from "libsql";
import papa from "papaparse";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { at, between, callOnce, dial, enrol, health, planRead, span } from "./access-helpers.ts";
import { TestCluster, texts } from "./harness/cluster.ts";
import { startDouble } from "./harness/double.ts";

const HOUR = span("14:00", "15:00");
const TIMES = ["13:30", "14:00", "14:10", "15:00", "14:20", "16:00", "14:30", "14:40"];
const HOSTILE = '=HYPERLINK("x"),\n"forged",row\x1b[2J\x9b\u202e';
const STEERING = /[^\P{Cc}\n]|\p{Bidi_Control}/u;

let cluster: TestCluster;
let secrets: Record<string, string>;
let file: Uint8Array;
let request: Uint8Array;
const as = {};

beforeAll(async () => {
  cluster = await TestCluster.start();
  const people = await enrol(cluster, "writer", "analyst", "auditor", "all");
  secrets = people.secrets;
  await cluster.setPolicy({
    principals: people.principals,
    rules: [
      { principal: "writer", key: "default", operations: ["encrypt"] },
      { principal: "analyst", key: "default", operations: ["decrypt"], ...between("14:00", "15:00") },
      { principal: "all", key: "*", operations: ["*"] },
      { principal: "auditor", key: "*", operations: ["audit"] },
    ],
  });
  for (const [name, identity] of Object.entries(secrets))
    as[name] = await cluster.connect({ identity, threads: 0, prefer: [1, 2] });
  const options = { time: at, dataset: "@pay", labels: { region: "eu" }, preamble: "at\n" };
  file = await as.writer.records("default").encrypt(TIMES, options);
  request = planRead(cluster, file, { times: HOUR }).request;
  await texts(as.analyst.records("default").decrypt(file, { ...HOUR, reason: HOSTILE }));
  await Promise.allSettled([texts(as.analyst.records("default").decrypt(file))]);
});
afterEach(() => cluster.revive());
afterAll(() => cluster.stop());

const audit = (line: string) =>
  cluster.keymoot(["audit", ...line.split(" "), "--identity", "auditor.identity"]);
const csv = async (flags: string) =>
  papa.parse((await audit(`query --csv ${flags}`)).stdout.trimEnd(), { header: true }).data;
const ask = (server: number, reason: string) =>
  callOnce(cluster, secrets.all, server, "evaluate", { request, call: "1", reason });
const logged = async (reason: string, client = as.auditor) =>
  (await client.audit.query({ principal: "all" })).accesses.filter((access) => access.reason === reason);
function openStore(server: number) {
  const db = new Sqlite(cluster.server(server).database);
  db.exec("PRAGMA busy_timeout = 10000");
  onTestFinished(() => void db.close());
  return db;
}

describe("audit query", () => {
  test("has one row for each access, with what was released and what was denied", async () => {
    const { accesses, unreached } = await as.auditor.audit.query({ principal: "analyst" });
    expect(unreached).toEqual([]);
    expect(accesses).toMatchObject([
      {
        key: "default",
        keyVersion: 1,
        operation: "decrypt",
        outcome: "released",
        elements: 5,
        reason: HOSTILE,
      },
      { outcome: "denied", servers: [], note: expect.stringContaining("only for 2026-03-01T14:00:00Z") },
    ]);
    expect(accesses[0].servers.length).toBeGreaterThanOrEqual(2);
    expect(accesses[0].file).toMatchObject({ writer: "writer", dataset: "@pay", labels: { region: "eu" } });
    expect(accesses[0].file.parts.map(({ first, span }) => [first, span.from])).toEqual(
      [1, 2, 4, 6, 7].map((i) => [i, at(TIMES[i])]),
    );
  });

  test("filters by key and by time", async () => {
    const query = async (filter) => (await as.auditor.audit.query(filter)).accesses;
    const [{ time }] = await query({ principal: "analyst" });
    const principals = async (filter) => new Set((await query(filter)).map(({ principal }) => principal));
    expect(await principals({ key: "default", to: time })).toEqual(new Set(["admin", "writer"]));
    expect(await principals({ from: time })).toContain("analyst");
    expect(await principals({ from: time })).not.toContain("admin");
    expect(await query({ key: "other" })).toEqual([]);
  });

  test("keeps users' text as text in a table, JSON and CSV", async () => {
    const [table, json, sheet] = await Promise.all(
      ["table", "json", "csv"].map(
        async (format) => (await audit(`query --principal analyst --format ${format}`)).stdout,
      ),
    );
    for (const output of [table, json, sheet]) expect(output).not.toMatch(STEERING);
    for (const output of [table, sheet]) expect(output.trimEnd().split("\n")).toHaveLength(3);
    expect(JSON.parse(json).accesses[0].reason).toBe(HOSTILE);
    expect(papa.parse(sheet, { header: true }).data[0]).toMatchObject({
      dataset: "'@pay",
      reason: `'=HYPERLINK("x"),\\u{a}"forged",row\\u{1b}[2J\\u{9b}\\u{202e}`,
    });
  });

  test("lists separate ranges in one row or in one each, and names headers and manifests", async () => {
    const [[whole], split, written] = await Promise.all(
      ["analyst", "analyst --ranges", "writer"].map((flags) => csv(`--principal ${flags}`)),
    );
    expect(whole).toMatchObject({
      records: "[1, 3), [4, 5), [6, 8)",
      times_from: "2026-03-01T14:00:00Z",
      times_to: "2026-03-01T14:40:01Z",
    });
    expect(split.slice(0, 3)).toMatchObject([
      {
        access: "1",
        records: "[1, 3)",
        elements: "2",
        times: "2026-03-01T14:00:00Z to 2026-03-01T14:10:01Z",
      },
      { access: "1", records: "[4, 5)", elements: "1" },
      { access: "1", records: "[6, 8)", elements: "2" },
    ]);
    expect(written.map(({ records }) => records).sort()).toEqual([
      "[0, 8)",
      "none (header)",
      "none (manifest)",
    ]);
  });

  test("gives a repeated request a row each time, even under one call id", async () => {
    for (const server of [1, 2, 1, 2]) await ask(server, "again");
    expect(await logged("again")).toMatchObject([{ servers: [1, 2] }, { servers: [1, 2] }]);
  });

  test.each([
    ["time", (row) => ({ ...row, time: 0 })],
    ["outcome", (row) => ({ ...row, detail: row.detail.replace('"released"', '"done"') })],
    ["size", (row) => ({ ...row, detail: row.detail.replace('"elements":5', '"elements":0') })],
  ])("does not let one server change the %s in the others' row", async (reason, lie) => {
    for (const server of [1, 2, 3]) await ask(server, reason);
    const double = await startDouble(cluster, 1, async ({ method, forward }) => {
      const result = await forward();
      return method === "audit" ? { ...result, rows: result.rows.map(lie) } : result;
    });
    onTestFinished(double.close);
    const rows = await logged(
      reason,
      await cluster.connect({ cluster: cluster.rerouted({ 1: double.url }) }),
    );
    expect(rows.map(({ servers }) => servers).sort()).toEqual([[1], [2, 3]]);
  });

  test("takes the audit right, which * does not include", async () => {
    for (const who of ["analyst", "all"])
      await expect(as[who].audit.query()).rejects.toMatchObject({ code: "DENIED" });
  });

  test("says which servers it could not reach", async () => {
    await cluster.server(3).kill();
    const [query, verify] = await Promise.all([
      audit("query --json --timeout 1h"),
      audit("verify --timeout 1h"),
    ]);
    expect(JSON.parse(query.stdout).unreached).toMatchObject([{ server: 3 }]);
    expect(query).toMatchObject({ status: 0, stderr: expect.stringContaining("log of server 3") });
    expect(verify).toMatchObject({ status: 4, stderr: expect.stringContaining("log of server 3") });
  });
});

describe("a server that lies about its log", () => {
  async function reader(lie) {
    const double = await startDouble(cluster, 1, async ({ method, params, forward }) =>
      method === "audit" ? lie(await forward(), params) : forward(),
    );
    onTestFinished(double.close);
    return (await cluster.connect({ cluster: cluster.rerouted({ 1: double.url }), threads: 0 })).audit;
  }

  test("cannot keep its reader for ever, even under a head that it has signed", async () => {
    const identity = wasm.Identity.parse(cluster.server(1).identity.secret);
    const head = new wasm.Core(cluster.description).signAuditHead(identity, 2 ** 50, "0".repeat(64));
    // Each page comes just within its own deadline, by the reader's clock.
    let [pages, skippedMs] = [0, 0];
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + skippedMs);
    onTestFinished(() => clock.mockRestore());
    const audit = await reader((_, { start }) => {
      pages++;
      if (start > 0) skippedMs += 9000;
      return { head, rows: [], next: start + 1 };
    });
    const unreached = [
      { server: 1, message: expect.stringContaining("claims 1,125,899,906,842,624 entries") },
    ];

    const report = await audit.query({ principal: "writer" });
    expect([report.accesses.length, report.unreached]).toMatchObject([3, unreached]);
    expect(await audit.verify()).toMatchObject({ logs: [{ server: 2 }, { server: 3 }], unreached });
    pages = 0;
    expect((await audit.query({ timeoutMs: 5000 })).unreached).toMatchObject(unreached);
    expect(pages).toBe(2);
  });

  test("cannot have its head saved in another's name, which would fail every later check", async () => {
    const audit = await reader((page) => ({ ...page, head: { ...page.head, server: 2 } }));
    const saved = (await audit.verify()).logs.map(({ head }) => head);
    expect(saved.map(({ server }) => server)).toEqual([1, 2, 3]);
    expect((await audit.verify({ saved })).logs.flatMap(({ problems }) => problems)).toEqual([]);
  });
});

describe("when its store fails, a server", () => {
  async function expectOutage(why: RegExp) {
    await expect(ask(1, "outage")).rejects.toMatchObject({
      code: "UNAVAILABLE",
      message: expect.stringMatching(why),
    });
    expect(await health(cluster.server(1))).toMatchObject({
      status: 503,
      healthy: false,
      problem: expect.stringMatching(why),
    });
    const { serving, servers } = await cluster.admin.admin.status();
    expect([serving, servers[0].problem]).toEqual([2, expect.stringMatching(why)]);
    const client = await cluster.connect({ prefer: [1], threads: 0 });
    expect(await texts(client.records("default").decrypt(file))).toEqual(TIMES);
  }
  const healthy = async () => (await health(cluster.server(1))).healthy;

  test("that is hung sends no share, says so, and recovers with no false entry", async () => {
    const db = openStore(1);
    db.exec("BEGIN EXCLUSIVE");
    try {
      await expectOutage(/has not answered/);
    } finally {
      db.exec("ROLLBACK");
    }
    await expect.poll(healthy, { timeout: 30_000 }).toBe(true);
    expect(await logged("outage")).toEqual([]);
    expect(await ask(1, "recovered")).toBeInstanceOf(Uint8Array);
  });

  test("that is hung says so even though nobody asks it for a share", async () => {
    const db = openStore(1);
    db.exec("BEGIN EXCLUSIVE");
    await expect
      .poll(healthy, { timeout: 30_000 })
      .toBe(false)
      .finally(() => db.exec("ROLLBACK"));
    await expect.poll(healthy, { timeout: 30_000 }).toBe(true);
  });

  test("that is full sends no share without its entry, and says so", async () => {
    await cluster.server(1).kill();
    openStore(1).exec("PRAGMA wal_checkpoint(TRUNCATE)");
    await cluster.server(1).start(["sh", "-c", 'ulimit -f 400 && exec "$@"', "sh"]);
    let shares = 0;
    while (shares < 500 && (await ask(1, "filling").catch(() => false))) shares++;
    expect(shares).toBeGreaterThan(0);
    await expectOutage(/cannot be written \(.*(disk|full)/);

    await cluster.server(1).kill();
    await cluster.revive();
    expect(await logged("filling")).toHaveLength(shares);
  });
});

test("after kill -9 under load, every share that a client received has its entry", async () => {
  const received: string[] = [];
  const load = cluster.servers.flatMap(({ id }) => {
    const connection = dial(cluster, secrets.all, id);
    return Array.from({ length: 8 }, async (_, lane) => {
      for (let i = 0; ; i++) {
        await connection.call("evaluate", { request, call: "load", reason: `${id} ${lane} ${i}` });
        // Straight after a share, so that an entry that lagged behind it would be lost.
        received.push(`${id} ${lane} ${i}`);
        if (i === 4) await cluster.server(id).kill();
      }
    });
  });
  await Promise.allSettled(load);
  await cluster.revive();

  const { accesses } = await as.auditor.audit.query({ principal: "all" });
  expect(received.length).toBeGreaterThanOrEqual(15);
  expect(accesses.map(({ reason }) => reason)).toEqual(expect.arrayContaining(received));
  expect((await as.auditor.audit.verify()).logs.map(({ problems }) => problems)).toEqual([[], [], []]);
});

// These damage the logs, so they come last.
describe("audit verify", () => {
  const problemsOf = async (server: number, saved = []) =>
    (await as.auditor.audit.verify({ saved })).logs.find((log) => log.server === server).problems;

  test("finds truncation against a saved head, and a new history grown in its place", async () => {
    const db = openStore(3);
    const old = db.prepare("SELECT length, hash, signature FROM audit_head").get();
    await ask(3, "to be hidden");
    expect(await audit("verify --save heads.json")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("server 3: whole"),
    });
    const heads = readFileSync(cluster.path("heads.json"), "utf8");

    await cluster.server(3).kill();
    db.prepare("DELETE FROM audit WHERE position >= ?").run([old.length]);
    db.prepare("UPDATE audit_head SET length = ?, hash = ?, signature = ?").run([
      old.length,
      old.hash,
      old.signature,
    ]);
    await cluster.revive();
    expect(await problemsOf(3)).toEqual([]);
    for (const outcome of await Promise.all([
      audit("verify --heads heads.json"),
      audit("verify --save heads.json"),
    ]))
      expect(outcome).toMatchObject({
        status: 5,
        stdout: expect.stringContaining("server 3: the log was cut short"),
      });
    expect(readFileSync(cluster.path("heads.json"), "utf8")).toBe(heads);

    await ask(3, "in its place");
    expect(await problemsOf(3, JSON.parse(heads).heads)).toEqual([expect.stringContaining("rewritten")]);
  });

  test("finds an edit in any column, and gaps", async () => {
    openStore(1).exec(`
      UPDATE audit SET principal = 'nobody' WHERE position = 1;
      UPDATE audit SET time = time + 1 WHERE position = 2;
      UPDATE audit SET key = 'other' WHERE position = 3;
      UPDATE audit SET detail = '{}' WHERE position = 4;
      DELETE FROM audit WHERE position IN (6, 7) OR position = (SELECT max(position) FROM audit)`);
    expect(await problemsOf(1)).toEqual([
      ...[1, 2, 3, 4].map((position) => `entry ${position} was changed`),
      "entries 6 to 7 are missing",
      expect.stringMatching(/^entry \d+ is missing/),
    ]);
    expect((await as.auditor.audit.query()).accesses.map(({ note }) => note)).toContain(
      "entry 4 of server 1 is unreadable: run audit verify",
    );
  });

  test("finds an edit whose hash was recomputed, and no server signs it", async () => {
    const db = openStore(2);
    const [last, previous] = db.prepare("SELECT * FROM audit ORDER BY position DESC LIMIT 2").all();
    const hash = chainHash(previous.hash, { ...last, principal: "nobody" });
    db.prepare("UPDATE audit SET principal = 'nobody', hash = ? WHERE position = ?").run([
      hash,
      last.position,
    ]);
    expect(await problemsOf(2)).toEqual([expect.stringContaining("do not lead to the signed head")]);

    await cluster.server(2).kill();
    db.prepare("UPDATE audit_head SET hash = ?").run([hash]);
    await expect(cluster.server(2).start()).rejects.toThrow("not signed by this server");
    db.prepare("UPDATE audit_head SET hash = ?").run([last.hash]);
  });
});
