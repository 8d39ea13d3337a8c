// Changing a cluster's servers and threshold.

import { readFileSync, rmSync } from "node:fs";
import { generateIdentity, verify } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import { expect, onTestFinished, test } from "vitest";
import { callOnce } from "./access-helpers.ts";
import { TestCluster, texts } from "./harness/cluster.ts";
import { query } from "./harness/database.ts";
import { startDouble } from "./harness/double.ts";
import { during } from "./harness/load.ts";
import { samplePath } from "./harness/samples.ts";
import { noSlow } from "./harness/slow.ts";
import { USES } from "./harness/uses.ts";

async function start(options) {
  const cluster = await TestCluster.start(options);
  onTestFinished(() => cluster.stop());
  return cluster;
}

const nextOf = (cluster) => JSON.parse(readFileSync(cluster.path("next.json"), "utf8"));

test.skipIf(noSlow)(
  "a server that is gone for good is replaced, and no request fails meanwhile",
  { timeout: 300_000 },
  async () => {
    // These two are shared and moved exactly as `aes` is, and take longer.
    const kinds = Object.keys(USES).filter((kind) => kind !== "hmac" && kind !== "kmac");
    const cluster = await start({
      keys: { ...Object.fromEntries(kinds.map((kind) => [kind, kind])), shelved: "oprf", gone: "oprf" },
    });
    const { admin } = cluster.admin;
    const { secret, publicPart } = await generateIdentity();
    const rules = [{ principal: "app", key: "*", operations: ["*"] }];
    await cluster.setPolicy({ principals: { app: publicPart }, rules });
    const faults = [];
    const connect = (options?) =>
      cluster.connect({ identity: secret, threads: 0, onFault: (fault) => faults.push(fault), ...options });
    const warm = await connect();
    const checks = await Promise.all(kinds.map((kind) => USES[kind](warm, kind)));
    const checkAll = async (kms) => void (await Promise.all(checks.map((check) => check(kms))));
    const oldFile = await warm.records("records").encrypt(["old"]);
    for (const name of ["shelved", "gone"]) await cluster.carryOut(await admin.keys.draftRetirement(name));
    const confirm = (await warm.key("gone")).fingerprint;
    await cluster.carryOut(await admin.keys.draftDestruction("gone", { confirm }));
    await cluster.succeed("audit verify --save heads.json");
    await cluster.succeed(`server backup ${cluster.server(3).args.join(" ")} -o before.backup`);

    await cluster.server(2).kill();
    const joining = await cluster.newServer();
    const asNewcomer = async () => {
      const kms = await connect();
      await checkAll(kms).finally(() => kms.close());
    };
    const write = async () => (await USES.records(warm, "records"))(warm);
    await during([() => checkAll(warm), write, asNewcomer], async () => {
      await cluster.succeed("cluster replace 2 server-4.json -o next.json");
      await joining.start();
      expect(await cluster.succeed("cluster move next.json")).toContain("shared among servers 1, 3, 4");
    });

    const next = nextOf(cluster);
    const held = (await admin.status()).servers[2].keys;
    expect(held.filter(({ moved }) => !moved)).toMatchObject([{ name: "gone", state: "destroyed" }]);
    expect(held).toContainEqual(expect.objectContaining({ name: "shelved", state: "retired" }));
    expect(await cluster.succeed("audit verify --heads heads.json")).toContain("server 4");
    expect(await cluster.succeed("audit query")).toContain("set-cluster");
    expect(await verify(oldFile, { cluster: next })).toMatchObject({ records: 1 });
    const newFile = await warm.records("records").encrypt(["new"]);

    // Server 3 is started with the old file, and alone can tell clients of the change.
    for (const id of [1, 3, 4]) await cluster.server(id).kill();
    for (const id of [3, 4]) await cluster.server(id).start();
    expect(await cluster.keymoot(["cluster", "move"])).toMatchObject({ status: 4, stdout: "" });
    await checkAll(warm);
    await asNewcomer();
    expect(await texts((await connect({ lazy: true })).records("records").decrypt(newFile))).toEqual(["new"]);

    // From a backup older than the change, it hears of it from the others.
    await cluster.server(1).start();
    await cluster.server(3).kill();
    rmSync(cluster.server(3).folder, { recursive: true });
    await cluster.succeed(`server restore before.backup ${cluster.server(3).args.join(" ")}`);
    await cluster.server(3).start();
    await expect
      .poll(() => query(cluster.server(3), "SELECT * FROM clusters"), { timeout: 30_000 })
      .toHaveLength(1);
    await cluster.succeed("cluster move");
    await cluster.server(1).kill();
    await asNewcomer();
    expect(faults).toEqual([]);
  },
);

test("servers take up no description that is stale, unsigned, foreign or without them", async () => {
  const cluster = await start({});
  const { admin } = cluster.admin;
  const offer = (next) =>
    callOnce(cluster, cluster.admins[0].secret, 1, "setCluster", { cluster: next, trial: false });
  const stale = await admin.draftCluster({ threshold: 3 });
  await admin.createKey("late", "oprf");
  await expect(offer(stale)).rejects.toThrow(/signatures/);
  await expect(offer(cluster.sign(stale))).rejects.toThrow(/key late, which this description would strand/);
  await expect(admin.move({ cluster: cluster.sign(stale) })).rejects.toMatchObject({ code: "CONFLICT" });
  await expect(offer(cluster.sign(await admin.draftCluster({ remove: [1] })))).rejects.toThrow(/is not in/);

  const next = await admin.draftCluster({ threshold: 3 });
  await expect(offer(await usurped(next))).rejects.toMatchObject({ code: "WRONG_CLUSTER" });
  // Only server 1 is given this order, so it waits for the others.
  const order = admin.sign(await admin.draftKey("later", "oprf"));
  const waiting = callOnce(cluster, cluster.admins[0].secret, 1, "createKey", { order }).catch(() => {});
  await expect
    .poll(() => query(cluster.server(1), "SELECT * FROM keys WHERE name = 'later'"))
    .toHaveLength(1);
  await expect(offer(cluster.sign(next))).rejects.toThrow(/is making shares/);
  await cluster.server(1).kill();
  await Promise.all([waiting, cluster.revive()]);
  await cluster.server(3).kill();
  await expect(admin.move({ cluster: cluster.sign(next) })).rejects.toMatchObject({ servers: [3] });
  expect((await admin.status()).threshold).toBe(2);

  // A refresh between drafting and adoption does no harm.
  await cluster.revive();
  await cluster.carryOut(await admin.keys.draftRefresh("late"));
  await admin.move({ cluster: cluster.sign(next) });
  expect(await admin.keys.list()).toMatchObject([{ moved: true }, { moved: true }]);
  for (const old of [cluster.description, cluster.sign(stale)])
    await expect(offer(old)).rejects.toThrow(/runs with (the later|another) description 2/);

  const rewritten = await admin.draftCluster({ threshold: 2 });
  rewritten.former[0].keys.push("0".repeat(64));
  cluster.write("cluster.json", JSON.stringify(cluster.sign(next)));
  cluster.write("next.json", JSON.stringify(rewritten));
  await expect(cluster.succeed("cluster sign next.json")).rejects.toThrow(/its history/);
});

test("until the keys have moved, servers that have just joined cannot make an outage look like an answer", async () => {
  const cluster = await start({ servers: 2 });
  const { admin } = cluster.admin;
  const { secret, publicPart } = await generateIdentity();
  await cluster.setPolicy({ principals: { app: publicPart } });
  const check = await USES.records(cluster.admin, "default");
  const joining = [await cluster.newServer(), await cluster.newServer()];
  await cluster.succeed("cluster reshare --add server-3.json server-4.json -o next.json");
  await Promise.all(joining.map((server) => server.start()));
  const connect = (options?) => cluster.connect({ cluster: nextOf(cluster), lazy: true, ...options });
  await expect(callOnce({ description: nextOf(cluster) }, secret, 3, "status", {})).rejects.toMatchObject({
    code: "UNAVAILABLE",
  });

  const kms = await connect();
  await kms.admin.apply(kms.admin.sign(kms.admin.draftPolicy((await admin.policy()).text, 2)));
  for (let i = 0; i < 5; i++) await check(await connect());
  const advice = await cluster.succeed("status --cluster next.json");
  expect(advice).toMatch(
    /server 1: it has description 1 of the cluster, not 2.*`keymoot cluster move` moves them/s,
  );
  await expect(kms.key("absent")).rejects.toMatchObject({ code: "UNKNOWN_KEY" });

  for (const id of [1, 2]) await cluster.server(id).kill();
  for (const ask of [
    () => kms.key("default"),
    () => kms.keys(),
    () => kms.admin.keys.list(),
    () => check(kms),
  ])
    await expect(ask()).rejects.toMatchObject({ code: "NO_QUORUM", servers: expect.arrayContaining([1, 2]) });
});

test.skipIf(noSlow)("joint keys follow a change", { timeout: 300_000 }, async () => {
  const cluster = await start({ keys: { mac: "aes", inbox: "gladius" } });
  const [signer, reader] = [await cluster.connect({ prefer: [1, 2] }), await cluster.connect()];
  const check = await USES.aes(signer, "mac");
  const letter = await reader.gladius("inbox").encrypt("a");

  // Server 2 still runs, and the others no longer compute with it.
  const joining = await cluster.newServer();
  await cluster.succeed("cluster replace 2 server-4.json -o next.json");
  await joining.start();
  for (const id of [1, 3])
    await callOnce(cluster, cluster.admins[0].secret, id, "setCluster", {
      cluster: nextOf(cluster),
      trial: false,
    });
  await check(signer);

  await cluster.server(2).kill();
  await cluster.succeed("cluster move next.json");
  await reader
    .gladius("inbox")
    .decrypt([letter])
    .then(([text]) => expect(Buffer.from(text).toString()).toBe("a"));
  await cluster.server(1).kill();
  await check(signer);
});

test("the frozen description of a changed cluster vouches for files from before and after", async () => {
  const sample = (name) => readFileSync(samplePath(`changed/${name}`));
  const check = (file, description) => verify(sample(file), { cluster: sample(description).toString() });
  for (const file of ["before.km", "after.km"])
    expect(await check(file, "second.json")).toMatchObject({ records: 1 });
  await expect(check("after.km", "first.json")).rejects.toThrow(/not every server has signed/);
});

async function usurped(description) {
  const usurper = await generateIdentity();
  const administrators = { threshold: 1, members: [{ name: "admin", identity: usurper.publicPart }] };
  return wasm.signCluster({ ...description, administrators }, wasm.Identity.parse(usurper.secret));
}

test("a change that would strand a key is refused, and so is a description by other administrators", async () => {
  const cluster = await start({});
  const { admin } = cluster.admin;
  const add = [{ url: "ws://127.0.0.1:1", identity: (await generateIdentity()).publicPart }];
  await expect(admin.draftCluster({ remove: [1, 2], add })).rejects.toThrow(/key default could not be moved/);
  await expect(admin.draftCluster({ threshold: 4 })).rejects.toThrow(/threshold must be/);
  await expect(admin.draftCluster({ remove: [9] })).rejects.toThrow(/no server 9/);

  const later = { ...cluster.description, number: 2, threshold: 3 };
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
  for (offered of [await usurped(later), later, older, {}])
    expect((await kms.admin.status()).threshold).toBe(2);
  offered = cluster.sign(later);
  expect((await kms.admin.status()).threshold).toBe(3);
});

test.skipIf(noSlow)(
  "two administrators sign once to take a busy cluster to 4-of-5, and once more to 2-of-4",
  { timeout: 300_000 },
  async () => {
    const cluster = await start({ administrators: [2, 2], keys: { default: "records", other: "oprf" } });
    const check = await USES.records(cluster.admin, "default");
    const asNewcomer = async () => {
      const kms = await cluster.connect({ threads: 0 });
      await check(kms).finally(() => kms.close());
    };
    const joining = [await cluster.newServer(), await cluster.newServer()];
    await cluster.succeed("cluster reshare --add server-4.json server-5.json --threshold 4 -o next.json");
    await expect(cluster.succeed("cluster move next.json")).rejects.toThrow(/signatures/);
    await cluster.succeed("cluster sign next.json --identity admin2.identity");
    await Promise.all(joining.map((server) => server.start()));
    await during([() => check(cluster.admin), asNewcomer], () => cluster.succeed("cluster move next.json"));
    const { admin } = cluster.admin;
    await expect(admin.apply(admin.sign(await admin.keys.draftRefresh("default")))).rejects.toThrow(
      /signatures/,
    );

    await cluster.server(1).kill();
    await asNewcomer();
    await cluster.server(2).kill();
    await expect(asNewcomer()).rejects.toMatchObject({ code: "NO_QUORUM" });

    await cluster.server(2).start();
    await cluster.succeed("cluster reshare --remove 1 --threshold 2 -o next.json");
    await cluster.succeed("cluster sign next.json --identity admin2.identity");
    await during([() => check(cluster.admin), asNewcomer], () => cluster.succeed("cluster move next.json"));
    for (const id of [2, 4]) await cluster.server(id).kill();
    await asNewcomer();
  },
);
