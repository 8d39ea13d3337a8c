// How the members of a joint request find each other, and what happens when they do not.

import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { createConnection, createServer } from "node:net";
import { Connection, wasm } from "@keymoot/sdk/internal";
import getPort from "get-port";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { TestCluster, TestServer } from "./harness/cluster.ts";
import { startDouble } from "./harness/double.ts";

const secret = randomBytes(32);
const tag = new Uint8Array(createHmac("sha256", secret).update("hello").digest());
const sign = (kms) => kms.hmac("mac").sign("hello");
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await TestCluster.start({ keys: {} });
  await cluster.admin.admin.createKey("mac", "hmac", { secret });
});
afterEach(() => cluster.revive());
afterAll(() => cluster?.stop());

/** A client that asks servers 1 and 2 first, and reaches server 2 through `behave`. */
async function through(behave) {
  const double = await startDouble(cluster, 2, behave);
  onTestFinished(double.close);
  return cluster.connect({ cluster: cluster.rerouted({ 2: double.url }), prefer: [1, 2] });
}

test("only a server may open a lane", async () => {
  const { description, admins } = cluster;
  const connection = new Connection(
    new wasm.Core(description),
    wasm.Identity.parse(admins[0].secret),
    description.servers[0],
  );
  const { instance } = await connection.call("ping", {});
  const lane = connection.call("lane", { sitting: "any", instance, keys: randomBytes(64) });
  await expect(lane).rejects.toMatchObject({ code: "UNAVAILABLE" });
});

test("requests that one member refuses are withdrawn from the other, and do not clog it", async () => {
  const refuse = ({ method, forward }) =>
    method === "compute" ? Promise.reject({ code: "QUOTA_EXCEEDED", message: "no more" }) : forward();
  const kms = await through(refuse);
  await cluster.server(3).kill();
  // More than a server takes at once on one connection.
  const outcomes = await Promise.allSettled(Array.from({ length: 80 }, () => sign(kms)));
  const messages = new Set(outcomes.map(({ reason }) => reason.message.replace(/;.*/, "")));
  expect([...messages]).toEqual([expect.stringMatching(/servers 2, 3 failed \(server 2: no more$/)]);
  expect(await sign(await cluster.connect())).toEqual(tag);
});

test("a member refuses a call whose key is not its request's", async () => {
  const refusals = [];
  const kms = await through(({ method, params, forward }) =>
    forward(method === "compute" ? { ...params, fingerprint: "0".repeat(64) } : params).catch((error) => {
      refusals.push(error.message);
      throw error;
    }),
  );
  expect(await sign(kms)).toEqual(tag);
  expect(refusals).toEqual(["the call and its request name different keys"]);
});

test("a member that hangs or dies between requests is left out, and is used again after a restart", async () => {
  const kms = await cluster.connect({ prefer: [1, 2] });
  expect(await sign(kms)).toEqual(tag);
  cluster.server(2).hang();
  expect(await sign(kms)).toEqual(tag);
  await cluster.server(2).kill();
  await cluster.server(2).start();
  await cluster.server(3).kill();
  expect(await sign(kms)).toEqual(tag);
});

test("members find the replica that has the request, behind a load balancer", async () => {
  const first = cluster.server(2);
  await Promise.all([first.kill(), cluster.server(3).kill()]);
  // A copy of the store will do, since all that a sitting shares with other replicas is the key.
  cpSync(first.folder, cluster.path("twin"), { recursive: true });
  const ports = [await getPort({ host: "127.0.0.1" }), await getPort({ host: "127.0.0.1" })];
  const replicas = [first.folder, cluster.path("twin")].map((folder, i) => {
    const args = [...first.args.with(-1, folder), "--listen", `127.0.0.1:${ports[i]}`];
    return new TestServer(2, first.url, first.identity, folder, args);
  });
  let turn = 0;
  const balancer = createServer((near) => {
    const far = createConnection(ports[turn++ % 2], "127.0.0.1");
    for (const socket of [near, far]) socket.setNoDelay().on("error", () => {});
    near.pipe(far).pipe(near);
  });
  await once(balancer.listen(Number(new URL(first.url).port), "127.0.0.1"), "listening");
  try {
    await Promise.all(replicas.map((replica) => replica.start()));
    for (let i = 0; i < 3; i++) expect(await sign(await cluster.connect())).toEqual(tag);
  } finally {
    balancer.close();
    await Promise.all(replicas.map((replica) => replica.kill()));
  }
});
