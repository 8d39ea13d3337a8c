// Refresh, repair, rotation, retirement and rewrapping.

import { readFileSync } from "node:fs";
import { inspectHeader, verify } from "@keymoot/sdk";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { callOnce } from "./access-helpers.ts";
import { collect, TestCluster, texts } from "./harness/cluster.ts";
import { flipped, rows } from "./harness/data.ts";
import { query } from "./harness/database.ts";
import { startDouble } from "./harness/double.ts";
import { noSlow } from "./harness/slow.ts";
import { USES } from "./harness/uses.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start({ keys: {}, administrators: [1, 2] });
});
afterEach(() => cluster.revive());
afterAll(() => cluster.stop());

const run = (line) => cluster.keymoot(line.split(" "));
const keys = () => cluster.admin.admin.keys;
const refresh = async (name, options?) => cluster.carryOut(await keys().draftRefresh(name, options));
const sharesAt = (id, name) =>
  query(cluster.server(id), "SELECT epoch, share FROM keys WHERE name = ? AND share IS NOT NULL", name);
const read = async (name, file, options?) =>
  texts((await cluster.connect(options)).records(name).decrypt(file));

async function keyWithFile(name) {
  await cluster.admin.admin.createKey(name, "records");
  return cluster.admin.records(name).encrypt(["a"]);
}

async function doubled(behave) {
  const double = await startDouble(cluster, 3, behave);
  onTestFinished(double.close);
  return cluster.connect({ cluster: cluster.rerouted({ 3: double.url }), prefer: [3, 1] });
}

test.each(Object.keys(USES))("a %s key works as before after a refresh and a rotation", async (kind) => {
  const before = await cluster.admin.admin.createKey(kind, kind);
  const faults = [];
  const stale = await cluster.connect({ onFault: (fault) => faults.push(fault) });
  const check = await USES[kind](stale, kind);

  expect((await refresh(kind)).key).toEqual({ ...before, epoch: 2 });
  for (const id of [1, 2, 3]) expect(sharesAt(id, kind).map(({ epoch }) => epoch)).toEqual([2]);
  await check(stale);

  const { key } = await cluster.carryOut(await keys().draftRotation(kind));
  expect(key).toMatchObject({ kind, version: 2 });
  expect(key.publicKey).not.toBe(before.publicKey);
  await check(cluster.admin);
  await (await USES[kind](cluster.admin, kind))(stale);
  expect(faults).toEqual([]);
});

test("an old file verifies offline, and costs one request once the new epoch is known", async () => {
  const file = await keyWithFile("old");
  await refresh("old");
  expect(await verify(file, { cluster: cluster.description })).toMatchObject({ records: 1 });
  const calls = [];
  const kms = await doubled(({ method, forward }) => calls.push(method) && forward());
  expect(await texts(kms.records("old").decrypt(file))).toEqual(["a"]);
  calls.length = 0;
  expect(await texts(kms.records("old").decrypt(file))).toEqual(["a"]);
  expect(calls).toEqual(["evaluate"]);
});

test("a writer that is overtaken by a refresh goes on", async () => {
  await keyWithFile("busy");
  async function* records() {
    yield "before";
    await refresh("busy");
    yield "after";
  }
  const file = await (await cluster.connect()).records("busy").encrypt(records());
  expect(await read("busy", file)).toEqual(["before", "after"]);
});

test("status finds a damaged share and a lost one, and a refresh repairs them", async () => {
  const files = { damaged: await keyWithFile("damaged"), lost: await keyWithFile("lost") };
  await cluster.server(1).kill();
  const share = Buffer.from(sharesAt(1, "damaged")[0].share, "base64");
  const spoilt = flipped(share, share.length - 1).toString("base64");
  query(cluster.server(1), "UPDATE keys SET share = ? WHERE name = 'damaged'", spoilt);
  query(cluster.server(1), "DELETE FROM keys WHERE name = 'lost'");
  await cluster.revive();
  const { stdout } = await run("status");
  expect(stdout).toMatch(/damaged +1 +epoch 1, damaged +epoch 1 +epoch 1/);
  expect(stdout).toMatch(/server 1: its share of key damaged.*keymoot key refresh damaged/);
  expect(stdout).toMatch(/server 1: it does not serve key lost.*keymoot key refresh lost/);

  await expect(refresh("lost", { without: [2] })).rejects.toMatchObject({
    code: "NO_QUORUM",
    servers: [1, 2],
  });
  expect((await run("key refresh damaged")).stdout).toBe(
    "refreshed version 1 of key damaged: its epoch is 2\n",
  );
  await refresh("lost");
  await cluster.server(2).kill();
  for (const [name, file] of Object.entries(files)) expect(await read(name, file)).toEqual(["a"]);
});

test("a certificate of a higher epoch deletes no share of another key with the same name", async () => {
  const file = await keyWithFile("rival");
  // As if the servers had not heard that the first attempt succeeded.
  for (const server of cluster.servers)
    query(server, "UPDATE keys SET certificate = NULL WHERE name = 'rival'");
  await cluster.admin.admin.createKey("rival", "records");
  await refresh("rival");
  expect(sharesAt(1, "rival").map(({ epoch }) => epoch)).toEqual([1, 3]);
  expect(await read("rival", file)).toEqual(["a"]);
});

test("orders need their signatures, and work once", async () => {
  await keyWithFile("once");
  const [order, rotation] = [await keys().draftRefresh("once"), await keys().draftRotation("once")];
  const retirement = await keys().draftRetirement("once");
  const unsigning = await doubled(({ params, forward }) =>
    forward(params.order ? { ...params, order: { ...params.order, signatures: [] } } : params),
  );
  await expect(unsigning.admin.apply(unsigning.admin.sign(retirement))).rejects.toMatchObject({
    servers: [3],
    message: expect.stringContaining("signatures"),
  });
  expect((await run("status")).stdout).toContain("differ on the state of version 1 of key once");
  await cluster.carryOut(await keys().draftReinstatement("once"));
  for (const draft of [order, rotation]) await cluster.carryOut(draft);
  for (const draft of [order, rotation, retirement])
    await expect(cluster.carryOut(draft)).rejects.toMatchObject({ code: "CONFLICT" });
});

test("a server refuses a refresh from an epoch that is over, and a version of another kind", async () => {
  await keyWithFile("guarded");
  const call = (method, params) => callOnce(cluster, cluster.admins[0].secret, 1, method, params);
  const certificate = async () => (await call("keys", { name: "guarded" })).certificates[0];
  const [old, late] = [await certificate(), await keys().draftRefresh("guarded")];
  late.action.refreshKey.epoch = 9;
  const order = cluster.admin.admin.sign(late);
  await refresh("guarded");
  await expect(call("refreshKey", { order, certificate: old })).rejects.toThrow(/has been refreshed/);
  await expect(call("refreshKey", { order, certificate: await certificate() })).rejects.toThrow(
    /not the one/,
  );

  const rotation = await keys().draftRotation("guarded");
  expect(rotation.action.createKey.epoch).toBe(3);
  rotation.action.createKey.kind = "oprf";
  await expect(cluster.carryOut(rotation)).rejects.toThrow(/another kind/);
});

test.skipIf(noSlow)("a new share deletes no old one until its certificate comes", async () => {
  const file = await keyWithFile("pending");
  const rowOf = (id) =>
    query(cluster.server(id), "SELECT * FROM keys WHERE name = 'pending' AND epoch = 1")[0];
  const before = [1, 2].map(rowOf);
  await refresh("pending");
  // As if servers 1 and 2 had stopped just after signing.
  for (const [i, { share, certificate }] of before.entries()) {
    const server = cluster.servers[i];
    await server.kill();
    query(server, "UPDATE keys SET certificate = NULL WHERE name = 'pending'");
    query(
      server,
      "UPDATE keys SET share = ?, certificate = ? WHERE name = 'pending' AND epoch = 1",
      share,
      certificate,
    );
  }
  await cluster.revive();
  expect(sharesAt(1, "pending")).toHaveLength(2);
  expect(await read("pending", file)).toEqual(["a"]);
  await refresh("pending");
  expect(sharesAt(1, "pending").map(({ epoch }) => epoch)).toEqual([3]);
});

test("one server cannot use up the epochs", async () => {
  const { admin } = await doubled(async ({ method, forward }) =>
    method === "keys" ? { ...(await forward()), epoch: 2 ** 32 - 2 } : forward(),
  );
  expect((await admin.draftKey("bounded", "oprf")).action.createKey.epoch).toBe(1001);
});

test("retirement is reversible, and destruction is separate, confirmed and final", async () => {
  const file = await keyWithFile("ending");
  const confirm = (await cluster.admin.key("ending")).fingerprint.slice(0, 16);
  const early = await keys().draftRetirement("ending");
  early.action.setKeyState.state = "destroyed";
  await expect(cluster.carryOut(early)).rejects.toThrow(/must be retired/);

  expect((await run("key retire ending")).stdout).toBe(
    "version 1 of key ending is retired on every server\n",
  );
  await expect(read("ending", file)).rejects.toMatchObject({
    code: "DENIED",
    message: expect.stringContaining("retired"),
  });
  const overtaken = await keys().draftDestruction("ending", { confirm });
  await cluster.carryOut(await keys().draftReinstatement("ending"));
  expect(await read("ending", file)).toEqual(["a"]);

  await cluster.carryOut(await keys().draftRetirement("ending"));
  await expect(cluster.carryOut(overtaken)).rejects.toMatchObject({ code: "CONFLICT" });
  for (const wrong of ["", confirm.slice(0, 4), "0".repeat(16)])
    await expect(keys().draftDestruction("ending", { confirm: wrong })).rejects.toThrow(/confirm/);
  expect(sharesAt(1, "ending")).toHaveLength(1);
  expect(await run(`key destroy ending --confirm ${confirm}`)).toMatchObject({ status: 0 });
  for (const id of [1, 2, 3]) expect(sharesAt(id, "ending")).toEqual([]);
  await expect(read("ending", file)).rejects.toThrow(/is destroyed/);
  await expect(cluster.carryOut(await keys().draftReinstatement("ending"))).rejects.toThrow(/is destroyed/);
  await expect(refresh("ending")).rejects.toThrow(/is destroyed/);

  const log = query(cluster.server(1), "SELECT detail FROM audit WHERE key = 'ending' ORDER BY position");
  const done = log.map(({ detail }) => JSON.parse(detail)).filter(({ outcome }) => outcome === "done");
  expect(done.map(({ operation }) => operation)).toEqual(
    ["create", "retire", "reinstate", "retire", "destroy"].map((verb) => `${verb}-key`),
  );
});

test("rewrap moves a file to the new version, so that the old one can be retired", async () => {
  await cluster.admin.admin.createKey("moving", "records");
  const key = cluster.admin.records("moving");
  const options = { time: (_, i) => 1000 * i, preamble: "head", dataset: "sales", labels: { region: "eu" } };
  const old = await key.encrypt(rows(5), options);
  const path = cluster.write("moving.km", old);
  expect((await run("key rotate moving")).stdout).toBe("rotated key moving: new data uses version 2\n");
  expect(await run("rewrap moving.km")).toMatchObject({ status: 0 });
  const entries = await collect(key.decrypt(old).entries());

  await expect(keys().draftRetirement("moving")).rejects.toThrow(/say which/);
  await cluster.carryOut(await keys().draftRetirement("moving", { version: 1 }));
  const file = new Uint8Array(readFileSync(path));
  expect(await inspectHeader(file)).toMatchObject({
    key: { version: 2 },
    dataset: "sales",
    labels: options.labels,
  });
  let preamble = "";
  const onPreamble = (bytes) => (preamble += Buffer.from(bytes));
  expect(await collect(key.decrypt(file, { onPreamble }).entries())).toEqual(entries);
  expect(preamble).toBe("head");

  // A rewrap that fails leaves the file as it was.
  cluster.write("moving.km", old);
  expect(await run("rewrap moving.km")).toMatchObject({ status: 3 });
  expect(new Uint8Array(readFileSync(path))).toEqual(old);
});

test("rewrap does not put one file's records under the header of another that storage showed first", async () => {
  await cluster.admin.admin.createKey("swapped", "records");
  const key = cluster.admin.records("swapped");
  const files = [
    await key.encrypt(["menu"], { dataset: "public" }),
    await key.encrypt(["pins"], { dataset: "secret" }),
  ];
  let reads = 0;
  const read = async (offset, length) => files[Math.min(reads++, 1)].subarray(offset, offset + length);
  await expect(collect(key.rewrap({ size: files[1].length, read }))).rejects.toMatchObject({
    code: "DAMAGED_DATA",
    message: expect.stringContaining("changed while"),
  });
});

test("a refresh that is aborted while the servers are told of a key's state gives the signal's reason", async () => {
  await cluster.admin.admin.createKey("stopped", "oprf");
  await cluster.carryOut(await keys().draftRetirement("stopped"));
  const stop = new AbortController();
  const { admin } = await doubled(({ method, forward }) => {
    if (method === "setKeyState") stop.abort("enough");
    return forward();
  });
  await expect(admin.keys.draftRefresh("stopped", { signal: stop.signal })).rejects.toBe("enough");
});
