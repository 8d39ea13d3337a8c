import { readFileSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { wasm } from "@keymoot/sdk/internal";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { at, callOnce, enrol, span } from "./access-helpers.ts";
import { TestCluster, texts } from "./harness/cluster.ts";

const TIMES = ["13:30", "14:00", "14:30", "15:00"];
let cluster: TestCluster;
let file: Uint8Array;

beforeAll(async () => {
  cluster = await TestCluster.start({ administrators: [2, 3] });
  file = await cluster.admin.records("default").encrypt(TIMES, { time: at });
});
afterAll(() => cluster.stop());

const run = (line: string, options?) => cluster.keymoot(line.split(" "), options);
const inForce = async () => (await cluster.admin.admin.policy()).number;
const reader = async (identity: string, options = {}) =>
  (await cluster.connect({ identity, threads: 0, ...options })).records("default");
const signedBy = (order, ...admins: number[]) => {
  const core = new wasm.Core(cluster.description);
  return admins.reduce((so, i) => core.signOrder(so, wasm.Identity.parse(cluster.admins[i].secret)), order);
};
/** Goes round the SDK, which would refuse a bad order itself. */
const bring = (method: string, order, server = 1) =>
  callOnce(cluster, cluster.admins[0].secret, server, method, { order });

describe("the command, with 2 of 3 administrators", () => {
  let publicPart: string;

  test("makes an identity that only its owner can read, and never overwrites one", async () => {
    publicPart = (await run("identity new -o analyst.identity")).stdout.trim();
    expect(publicPart).toMatch(/^km1-\S+$/);
    expect(statSync(cluster.path("analyst.identity")).mode & 0o777).toBe(0o600);
    expect((await run("identity new -o analyst.identity")).status).not.toBe(0);
    expect((await run("identity show analyst.identity")).stdout.trim()).toBe(publicPart);
  });

  test("allows an hour once a second administrator has signed the file", async () => {
    const allow = `allow ${publicPart} --name analyst --key default --op decrypt --from 2026-03-01T14:00Z --to 2026-03-01T15:00Z --expires 8h --quota 100/90m`;
    const before = await inForce();
    const [alone, drafted] = await Promise.all([run(allow), run(`${allow} --order hour.json --json`)]);
    expect(alone).toMatchObject({ status: 3, stderr: expect.stringContaining("--order FILE") });
    expect(JSON.parse(drafted.stdout)).toMatchObject({ signatures: 1, signaturesNeeded: 2 });
    const early = await Promise.all([
      run("policy apply hour.json"),
      run("policy sign hour.json --identity analyst.identity"),
    ]);
    expect(early).toMatchObject([{ status: 3 }, { status: 2 }]);

    const signing = await run("policy sign hour.json --identity admin3.identity");
    expect(signing.stdout).toContain(publicPart);
    expect(signing.stdout).toContain("signed by admin, admin3: 2 of the 2");
    expect((await run("policy apply hour.json --order copy.json")).status).toBe(2);
    expect(await inForce()).toBe(before);
    expect((await run("policy apply hour.json")).stdout).toContain("in force on every server");

    const analyst = await reader(readFileSync(cluster.path("analyst.identity"), "utf8"));
    expect(await texts(analyst.decrypt(file, span("14:00", "15:00")))).toEqual(["14:00", "14:30"]);
    const { accesses } = await cluster.admin.audit.query({ principal: "admin+admin3" });
    expect(accesses).toMatchObject([{ operation: "set-policy", outcome: "done", servers: [1, 2, 3] }]);
  });

  test("explains a decision, and shows the policy to no mere reader", async () => {
    const [yes, no, shown, hidden] = await Promise.all([
      run("policy check analyst --from 2026-03-01T14:10Z --to 2026-03-01T14:20Z"),
      run(`policy check ${publicPart} --op encrypt`),
      run("policy show"),
      run("policy show --identity analyst.identity"),
    ]);
    expect(yes).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/line \d+ +allows it, up to 100 elements in 1 hour 30 minutes/),
    });
    expect(no).toMatchObject({ status: 3, stdout: expect.stringContaining("it allows only decrypt") });
    expect(shown.stdout).toContain(publicPart);
    expect(hidden).toMatchObject({ status: 3, stdout: "" });
  });

  test("edits the policy in an editor, and keeps an edit that has a mistake", async () => {
    const edit = (name: string, text: string) =>
      run(`policy edit --order ${name}.json`, {
        env: { VISUAL: `cp ${cluster.write(name, text)}`, TMPDIR: cluster.dir },
      });
    const [good, bad] = await Promise.all([
      edit("good", "version: 1 # empty\n"),
      edit("bad", "version: 1\nrule: []\n"),
    ]);
    expect(good.status).toBe(0);
    expect((await run("order show good.json")).stdout).toContain("| version: 1 # empty");
    expect(bad).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("policy line 2: rule is not a known field"),
    });
    expect(readFileSync(/kept in (.*)/.exec(bad.stderr)[1], "utf8")).toContain("rule: []");
  });
});

describe("a server", () => {
  test("refuses and logs an order that is short of signatures, or changed after signing", async () => {
    const number = await inForce();
    const draft = cluster.admin.admin.draftPolicy("version: 1\n", number);
    const one = signedBy(draft, 0);
    const twice = { ...one, signatures: [...one.signatures, ...one.signatures] };
    const changed = {
      ...signedBy(draft, 0, 1),
      action: { setPolicy: { number: number + 1, text: "version: 1 \n" } },
    };
    for (const order of [draft, one, twice, changed])
      await expect(bring("setPolicy", order)).rejects.toMatchObject({ code: "DENIED" });
    const elsewhere = { ...signedBy(draft, 0, 1), cluster: "0".repeat(32) };
    await expect(bring("setPolicy", elsewhere)).rejects.toMatchObject({ code: "WRONG_CLUSTER" });
    const key = signedBy(await cluster.admin.admin.draftKey("extra", "records"), 0);
    await expect(bring("createKey", key)).rejects.toMatchObject({ code: "DENIED" });

    expect(await inForce()).toBe(number);
    const { accesses } = await cluster.admin.audit.query({ principal: "admin" });
    expect(accesses.filter(({ outcome }) => outcome === "denied").map(({ operation }) => operation)).toEqual([
      ...Array(5).fill("set-policy"),
      "create-key",
    ]);
  });

  test("refuses a signed policy that does not parse", async () => {
    const order = signedBy(cluster.admin.admin.draftPolicy("version: 2\n", await inForce()), 0, 1);
    await expect(bring("setPolicy", order)).rejects.toThrow("policy line 1");
  });

  test("hands a newer policy on to the others", async () => {
    const { text, number } = await cluster.admin.admin.policy();
    await bring("setPolicy", signedBy(cluster.admin.admin.draftPolicy(text, number), 1, 2));
    const numbers = async () =>
      (await cluster.admin.admin.status()).servers.map(({ policy }) => policy.number);
    await expect.poll(numbers, { timeout: 30_000 }).toEqual(Array(3).fill(number + 1));
  });

  test("that missed a revocation keeps it from being done, catches up, and refuses the older policy", async () => {
    const { principals, secrets } = await enrol(cluster, "leaver");
    await cluster.setPolicy({
      principals,
      rules: [{ principal: "leaver", key: "default", operations: ["decrypt"] }],
    });
    const { order: older } = await callOnce(cluster, cluster.admins[0].secret, 1, "getPolicy", {});
    const leaver = await reader(secrets.leaver);
    expect(await texts(leaver.decrypt(file))).toEqual(TIMES);

    await cluster.server(3).kill();
    onTestFinished(() => cluster.revive());
    await expect(cluster.setPolicy({})).rejects.toMatchObject({
      code: "NO_QUORUM",
      servers: [3],
      message: expect.stringContaining("not done"),
    });
    await expect(texts(leaver.decrypt(file))).rejects.toMatchObject({ code: "DENIED" });

    await cluster.revive();
    const greeting = () => callOnce(cluster, secrets.leaver, 3, "hello", {}).catch(({ code }) => code);
    await expect.poll(greeting, { timeout: 30_000 }).toBe("DENIED");
    const rival = signedBy(
      cluster.admin.admin.draftPolicy(older.action.setPolicy.text, (await inForce()) - 1),
      0,
      1,
    );
    for (const server of [1, 2, 3])
      for (const order of [older, rival])
        await expect(bring("setPolicy", order, server)).rejects.toMatchObject({ code: "CONFLICT" });
  });
});

describe("a quota", () => {
  const EXCEEDED = { code: "QUOTA_EXCEEDED" };
  let policy: { rules: object[]; [section: string]: unknown };
  let secrets: Record<string, string>;
  beforeAll(async () => {
    const people = await enrol(cluster, "hourly", "brief", "eager", "left", "right");
    secrets = people.secrets;
    const rule = (who, quota) => ({ ...who, key: "default", operations: ["decrypt"], quota });
    policy = {
      principals: people.principals,
      groups: { team: ["left", "right"] },
      rules: [
        rule({ principal: "hourly" }, { elements: 3, per: "1h" }),
        rule({ principal: "brief" }, { elements: 4, per: "1500ms" }),
        rule({ principal: "eager" }, { elements: 10, per: "1h" }),
        rule({ group: "team" }, { elements: 4, per: "1h", shared: true }),
      ],
    };
    await cluster.setPolicy(policy);
  });
  /** Reads until it is refused, since each server counts for itself. */
  async function exhaust(records, range?) {
    for (let reads = 0; reads < 20; reads++) {
      const error = await texts(records.decrypt(file, { range })).then(
        () => undefined,
        (error) => error,
      );
      if (error) return { reads, error };
    }
  }

  test("counts records, gives a retry time, and outlasts kill -9 and a change of policy", async () => {
    const hourly = await reader(secrets.hourly);
    const tooMany = await exhaust(hourly);
    expect(tooMany).toMatchObject({ reads: 0, error: EXCEEDED });
    expect(tooMany.error.retryAfterMs).toBeUndefined();

    const { reads, error } = await exhaust(hourly, [0, 3]);
    expect({ reads, error }).toMatchObject({
      reads: 1,
      error: { ...EXCEEDED, message: expect.stringContaining("try again in") },
    });
    expect(error.retryAfterMs).toBeGreaterThan(3_000_000);
    expect(error.retryAfterMs).toBeLessThanOrEqual(3_600_000);

    await cluster.setPolicy({ ...policy, rules: policy.rules.toReversed() });
    await Promise.all(cluster.servers.map((server) => server.kill()));
    await cluster.revive();
    expect(await exhaust(hourly, [0, 1])).toMatchObject({ reads: 0, error: EXCEEDED });
    const { accesses } = await cluster.admin.audit.query({ principal: "hourly" });
    expect(accesses[0]).toMatchObject({ outcome: "denied", note: expect.stringContaining("quota") });
  });

  test("has room again after the retry time", async () => {
    const brief = await reader(secrets.brief);
    const { error } = await exhaust(brief);
    await sleep(error.retryAfterMs);
    await vi.waitFor(async () => expect(await texts(brief.decrypt(file))).toEqual(TIMES), {
      timeout: 5000,
      interval: 200,
    });
  });

  test("holds at each server when requests arrive together", async () => {
    const eager = await reader(secrets.eager);
    await Promise.allSettled(Array.from({ length: 30 }, () => texts(eager.decrypt(file, { range: [0, 1] }))));
    const { accesses } = await cluster.admin.audit.query({ principal: "eager" });
    const released = [1, 2, 3].map((id) => accesses.filter(({ servers }) => servers.includes(id)).length);
    expect(Math.max(...released)).toBe(10);
  });

  test("that is shared is used up by any member", async () => {
    expect(await exhaust(await reader(secrets.left))).toMatchObject({ reads: 1 });
    expect(await exhaust(await reader(secrets.right))).toMatchObject({ reads: 0, error: EXCEEDED });
  });
});
