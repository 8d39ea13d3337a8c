// Changing a cluster's servers and threshold.

import { readFileSync } from "node:fs";
import { generateIdentity, verify } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import getPort from "get-port";
import { expect, onTestFinished, test } from "vitest";
import { TestCluster, TestServer, texts } from "./harness/cluster.ts";
import { query } from "./harness/database.ts";
import { startDouble } from "./harness/double.ts";
import { noSlow } from "./harness/slow.ts";
import { USES } from "./harness/uses.ts";

async function start(options) {
  const cluster = await TestCluster.start(options);
  onTestFinished(() => cluster.stop());
  return cluster;
}

/** A server that is not started yet, whose public description is in `server-ID.json`. */
async function newServer(cluster, id) {
  const [identity, folder] = [await generateIdentity(), cluster.path(`server-${id}`)];
  const url = `ws://127.0.0.1:${await getPort({ host: "127.0.0.1" })}`;
  const secret = cluster.write(`server-${id}.identity`, identity.secret);
  const args = ["--cluster", cluster.path("cluster.json"), "--identity", secret, "--dir", folder];
  cluster.servers.push(new TestServer(id, url, identity, folder, args));
  cluster.write(`server-${id}.json`, JSON.stringify({ version: 1, url, identity: identity.publicPart }));
}

async function succeed(cluster, line) {
  const outcome = await cluster.keymoot(line.split(" "));
  expect(outcome, outcome.stderr).toMatchObject({ status: 0 });
  return outcome.stdout;
}

/** Restarts these servers in turn with the description in `next.json`, and returns it. */
async function install(cluster, ids, between = async () => {}) {
  const next = readFileSync(cluster.path("next.json"), "utf8");
  cluster.write("cluster.json", next);
  for (const id of ids) {
    await cluster.server(id).kill();
    await cluster.server(id).start();
    await between();
  }
  return JSON.parse(next);
}

test.skipIf(noSlow)(
  "a server that is gone for good is replaced, and clients with the old description follow",
  async () => {
    const kinds = Object.keys(USES);
    const cluster = await start({
      keys: { ...Object.fromEntries(kinds.map((kind) => [kind, kind])), shelved: "oprf" },
    });
    const faults = [];
    const connect = (options?) => cluster.connect({ onFault: (fault) => faults.push(fault), ...options });
    const warm = await connect();
    const checks = await Promise.all(kinds.map((kind) => USES[kind](warm, kind)));
    const checkAll = async (kms) => void (await Promise.all(checks.map((check) => check(kms))));
    const oldFile = await warm.records("records").encrypt(["old"]);
    await cluster.carryOut(await cluster.admin.admin.keys.draftRetirement("shelved"));

    await cluster.server(2).kill();
    await newServer(cluster, 4);
    await succeed(cluster, "cluster replace 2 server-4.json -o next.json");
    const next = await install(cluster, [4, 1, 3], () => checks[0](warm));
    const current = await connect({ cluster: next });
    await checkAll(current);
    expect(await succeed(cluster, "cluster move")).toContain("every key is shared among servers 1, 3, 4");

    expect((await current.admin.keys.list()).every(({ moved }) => moved)).toBe(true);
    expect((await current.admin.status()).servers[2].keys).toContainEqual(
      expect.objectContaining({ name: "shelved", state: "retired" }),
    );
    expect(await verify(oldFile, { cluster: next })).toMatchObject({ records: 1 });
    const newFile = await current.records("records").encrypt(["new"]);

    await cluster.server(1).kill();
    expect(await cluster.keymoot(["cluster", "move"])).toMatchObject({ status: 4, stdout: "" });
    await checkAll(warm);
    await checkAll(await connect());
    expect(await texts((await connect({ lazy: true })).records("records").decrypt(newFile))).toEqual(["new"]);
    expect(faults).toEqual([]);
  },
);

test("a change that would strand a key is refused, and so is a description by other administrators", async () => {
  const cluster = await start({});
  const { admin } = cluster.admin;
  const add = [{ url: "ws://127.0.0.1:1", identity: (await generateIdentity()).publicPart }];
  await expect(admin.draftCluster({ remove: [1, 2], add })).rejects.toThrow(/key default could not be moved/);
  await expect(admin.draftCluster({ threshold: 4 })).rejects.toThrow(/threshold must be/);
  await expect(admin.draftCluster({ remove: [9] })).rejects.toThrow(/no server 9/);

  const usurper = await generateIdentity();
  const administrators = { threshold: 1, members: [{ name: "admin", identity: usurper.publicPart }] };
  const later = { ...cluster.description, number: 2, threshold: 3 };
  const usurped = wasm.signCluster({ ...later, administrators }, wasm.Identity.parse(usurper.secret));
  const older = cluster.sign({ ...later, number: 1 });
  cluster.write("foreign.json", JSON.stringify({ ...later, id: "0".repeat(32) }));
  expect((await cluster.keymoot(["cluster", "sign", "foreign.json"])).stderr).toContain(
    "not a later description",
  );
  await cluster.server(1).kill();
  await expect(admin.draftCluster({ remove: [2], add })).rejects.toMatchObject({ servers: [1] });

  let offered = {};
  const double = await startDouble(cluster, 3, async ({ method, forward }) =>
    method === "cluster" ? { cluster: offered } : forward(),
  );
  onTestFinished(double.close);
  const kms = await cluster.connect({ cluster: cluster.rerouted({ 3: double.url }) });
  for (offered of [usurped, later, older, {}]) expect((await kms.admin.status()).threshold).toBe(2);
  offered = cluster.sign(later);
  expect((await kms.admin.status()).threshold).toBe(3);
});

test.skipIf(noSlow)(
  "two administrators take a cluster to 3-of-4, through a kill -9, and on to 2-of-3",
  { timeout: 300_000 },
  async () => {
    const cluster = await start({ administrators: [2, 2] });
    const check = await USES.records(cluster.admin, "default");
    const move = () => cluster.admin.admin.moveKeys();
    const approve = () => succeed(cluster, "cluster sign next.json --identity admin2.identity");
    await newServer(cluster, 4);
    await succeed(cluster, "cluster reshare --add server-4.json --threshold 3 -o next.json");
    await approve();
    const next = await install(cluster, [4, 1, 2, 3]);
    await check(await cluster.connect({ cluster: next }));
    expect(await succeed(cluster, "status")).toContain("keymoot cluster move");

    const interrupted = move().catch(() => {});
    await expect
      .poll(() => query(cluster.server(4), "SELECT epoch FROM keys").length, { interval: 2, timeout: 30_000 })
      .toBe(1);
    await cluster.server(4).kill();
    await interrupted;
    await check(await cluster.connect());
    await cluster.revive();
    await move();
    await cluster.server(1).kill();
    await check(await cluster.connect());
    await cluster.server(2).kill();
    await expect(check(await cluster.connect({ cluster: next, lazy: true }))).rejects.toMatchObject({
      code: "NO_QUORUM",
    });

    await cluster.server(2).start();
    await succeed(cluster, "cluster reshare --remove 1 --threshold 2 -o next.json");
    await approve();
    await check(await cluster.connect({ cluster: await install(cluster, [2, 3, 4]) }));
    await move();
    await cluster.server(2).kill();
    await check(await cluster.connect());
  },
);
