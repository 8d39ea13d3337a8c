// Making keys, keeping their shares, and `keymoot status`.

import { readFileSync } from "node:fs";
import { generateIdentity } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { TestCluster, texts } from "./harness/cluster.ts";
import { failureOf, flipped, rows } from "./harness/data.ts";
import { query } from "./harness/database.ts";
import { startDouble } from "./harness/double.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start();
});
afterEach(() => cluster.revive());
afterAll(() => cluster.stop());

const run = (line) => cluster.keymoot(line.split(" "));
const create = (name) => cluster.admin.admin.createKey(name, "records");
const keysAt = async (id) =>
  (await cluster.admin.admin.status()).servers[id - 1].keys.map(({ name }) => name);
const shareOf = (id, name) =>
  Buffer.from(query(cluster.server(id), "SELECT share FROM keys WHERE name = ?", name)[0].share, "base64");

async function roundTrip(name, prefer?) {
  const key = (await cluster.connect({ prefer })).records(name);
  return texts(key.decrypt(await key.encrypt(["a"])));
}

test("a key is created, listed and shown, and a second create leaves it as it was", async () => {
  expect(await run("key create payments --kind records")).toMatchObject({
    status: 0,
    stdout: "created records key payments\n",
  });
  const info = await cluster.admin.key("payments");
  expect(await run("key create payments")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("exists already"),
  });
  expect(JSON.parse((await run("key show payments --json")).stdout)).toEqual({
    ...info,
    publicKey: expect.stringMatching(/^[0-9a-f]+$/),
  });
  expect((await run("key list")).stdout).toMatch(/^NAME.*\ndefault +records +1 .*\npayments +records +1 /);
  expect(info.publicKey).not.toBe((await cluster.admin.key("default")).publicKey);
  expect(await roundTrip("payments")).toEqual(["a"]);
});

test.each(["", "two words", "../up", "x".repeat(65)])("%j is no name for a key", async (name) => {
  await expect(create(name)).rejects.toMatchObject({ code: "INVALID_INPUT" });
});

test("a key that was unknown is found as soon as it is made", async () => {
  await expect(cluster.admin.key("late")).rejects.toMatchObject({ code: "UNKNOWN_KEY" });
  expect(await create("late")).toEqual(await cluster.admin.key("late"));
});

test("with a server down no key is made, status says so, and a retry works", async () => {
  await cluster.server(2).kill();
  expect(await run("key create retried")).toMatchObject({
    status: 4,
    stderr: expect.stringContaining("server 2 failed"),
  });
  expect(await run("status")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/2 of 3.*\n1 .* ok .*\n2 .* down\n3 .* ok /s),
  });

  await cluster.server(3).kill();
  const status = await run("status --json");
  expect(status.status).toBe(4);
  expect(JSON.parse(status.stdout).servers.map(({ error }) => error?.code)).toEqual([
    undefined,
    "UNAVAILABLE",
    "UNAVAILABLE",
  ]);

  await cluster.revive();
  await create("retried");
  expect(await roundTrip("retried")).toEqual(["a"]);
});

test("status tells an unknown identity that it is refused", async () => {
  cluster.write("stranger.identity", (await generateIdentity()).secret);
  expect(await run("status --identity stranger.identity")).toMatchObject({
    status: 3,
    stdout: expect.stringContaining("refused"),
  });
});

test("a server killed during generation is named, the order is spent, and a new one works", async () => {
  // Server 3 dies when the other two have begun, and its double says nothing more of the order.
  const begun = (id) => query(cluster.server(id), "SELECT epoch FROM keys WHERE name = 'interrupted'").length;
  const double = await startDouble(cluster, 3, ({ method, forward }) =>
    method === "createKey" ? new Promise(() => {}) : forward(),
  );
  onTestFinished(double.close);
  const { admin } = await cluster.connect({ cluster: cluster.rerouted({ 3: double.url }) });
  const order = admin.sign(await admin.draftKey("interrupted", "records"));
  const failure = failureOf(admin.apply(order));
  await expect.poll(() => begun(1) + begun(2), { timeout: 20_000 }).toBe(2);
  await cluster.server(3).kill();
  double.close();
  expect(await failure).toMatchObject({ code: "NO_QUORUM", servers: [3] });

  await cluster.revive();
  await expect(cluster.admin.key("interrupted")).rejects.toMatchObject({ code: "UNKNOWN_KEY" });
  await expect(cluster.admin.admin.apply(order)).rejects.toMatchObject({ code: "CONFLICT" });
  expect(await create("interrupted")).toMatchObject({ epoch: 2 });
  expect(await roundTrip("interrupted", [3])).toEqual(["a"]);
});

test("a server that missed a certificate gets it from the next request, or from `key create`", async () => {
  for (const name of ["used", "recreated"]) await create(name);
  await cluster.server(1).kill();
  query(cluster.server(1), "UPDATE keys SET certificate = NULL WHERE name IN ('used', 'recreated')");
  await cluster.revive();
  expect((await run("status")).stdout).toContain("server 1: it does not serve key used");

  await expect(create("recreated")).rejects.toMatchObject({ code: "CONFLICT" });
  expect(await keysAt(1)).toContain("recreated");

  cluster.server(3).hang();
  expect(await roundTrip("used", [1, 2])).toEqual(["a"]);
  await cluster.revive();
  expect(await keysAt(1)).toContain("used");
});

test("a stored share opens only with its server's identity, which is not in the database", () => {
  const core = new wasm.Core(cluster.description);
  const unlock = (id) =>
    core.unlockShare(wasm.Identity.parse(cluster.server(id).identity.secret), shareOf(1, "default"));
  expect(unlock(1)).toBeInstanceOf(wasm.KeyShare);
  expect(() => unlock(2)).toThrow(/another server's identity/);

  const { database, identity } = cluster.server(1);
  const stored = Buffer.concat([database, `${database}-wal`].map((file) => readFileSync(file)));
  expect(stored.includes(shareOf(1, "default").toString("base64").slice(0, 64))).toBe(true);
  expect(stored.includes(/keymoot-secret-\S+/.exec(identity.secret)[0])).toBe(false);
});

test("a damaged share costs only that server, and only that key", async () => {
  await create("damaged");
  await cluster.server(1).kill();
  const share = shareOf(1, "damaged");
  query(
    cluster.server(1),
    "UPDATE keys SET share = ? WHERE name = 'damaged'",
    flipped(share, share.length - 1).toString("base64"),
  );
  await cluster.revive();
  expect(await roundTrip("damaged", [1, 2])).toEqual(["a"]);

  await cluster.server(3).kill();
  expect(await roundTrip("default")).toEqual(["a"]);
  await expect(roundTrip("damaged")).rejects.toMatchObject({
    code: "NO_QUORUM",
    message: expect.stringContaining("server 1: its share of key damaged is damaged"),
  });
});

test("many keys can be asked for at once", async () => {
  const names = rows(48).map((_, i) => `many-${i}`);
  expect((await Promise.all(names.map(create))).map(({ name }) => name)).toEqual(names);
});
