// Server 1 as two processes on one PostgreSQL. The other servers reach only the first.

import { chmodSync, readFileSync } from "node:fs";
import { generateIdentity } from "@keymoot/sdk";
import getPort from "get-port";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TestCluster, TestServer } from "./harness/cluster.ts";
import { during } from "./harness/load.ts";
import { noPostgres, startPostgres } from "./harness/postgres.ts";

describe.skipIf(noPostgres)("two replicas", () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  let cluster: TestCluster;
  let second: TestServer;
  const viaEach = (identity) =>
    Promise.all(
      [cluster.description, cluster.rerouted({ 1: second.url })].map((description) =>
        cluster.connect({ cluster: description, identity, threads: 0, lazy: true }),
      ),
    );

  beforeAll(async () => {
    postgres = await startPostgres();
    // With 2 of 2, every request needs server 1.
    cluster = await TestCluster.start({ servers: 2, keys: { early: "oprf" } });
    const first = cluster.server(1);
    await cluster.keymoot(["server", "backup", ...first.args, "-o", "backup"]);
    await first.kill();
    chmodSync(cluster.write("url", await postgres.newDatabase()), 0o600);
    chmodSync(cluster.path("server-1.identity"), 0o600);
    const text = "{version: 1, cluster: cluster.json, identity: server-1.identity, postgresUrlFile: url}";
    const config = ["--config", cluster.write("server.yaml", text)];
    expect(await cluster.keymoot(["server", "restore", "backup", ...config])).toMatchObject({ status: 0 });

    const address = `127.0.0.1:${await getPort({ host: "127.0.0.1" })}`;
    first.args.splice(0, Infinity, ...config);
    second = new TestServer(1, `ws://${address}`, first.identity, "", [...config, "--listen", address]);
    await Promise.all([first.start(), second.start()]);
  });
  afterAll(async () => {
    await second?.kill();
    await cluster?.stop();
    await postgres?.stop();
  });

  test("keep one policy, one quota and one audit chain", async () => {
    const { secret, publicPart } = await generateIdentity();
    const clients = await viaEach(secret);
    const ask = (i) => clients[i % 2].oprf("early").evaluate(["x"]);
    const rule = { principal: "app", key: "early", operations: ["oprf"] };
    const principals = { app: publicPart };

    await cluster.setPolicy({ principals, rules: [rule] });
    expect(await ask(1)).toEqual(await ask(0));
    await cluster.setPolicy({ principals });
    await expect(ask(1)).rejects.toMatchObject({ code: "DENIED" });

    // One input and its check are two elements.
    await cluster.setPolicy({ principals, rules: [{ ...rule, quota: { elements: 20, per: "1h" } }] });
    await Promise.allSettled(Array.from({ length: 30 }, (_, i) => ask(i)));
    for (const admin of await viaEach(cluster.admins[0].secret)) {
      const { accesses } = await admin.audit.query({ principal: "app" });
      expect(accesses.filter(({ servers }) => servers.includes(1))).toHaveLength(2 + 10);
      expect((await admin.audit.verify()).logs.map(({ problems }) => problems)).toEqual([[], []]);
    }
  });

  test("generate and refresh a key on one while the peer's messages reach the other", async () => {
    const [other, admin] = await viaEach(cluster.admins[0].secret);
    await admin.admin.createKey("late", "oprf");
    const ask = (client) => client.oprf("late").evaluate(["x"]);
    const output = await ask(admin);
    expect(await ask(other)).toEqual(output);

    const viaSecond = cluster.write("second.json", JSON.stringify(cluster.rerouted({ 1: second.url })));
    const refresh = await cluster.keymoot(["key", "refresh", "late", "--cluster", viaSecond]);
    expect(refresh).toMatchObject({ status: 0 });
    expect([await ask(other), await ask(admin)]).toEqual([output, output]);
  });

  test("both take up a change of servers that reaches one, and serve while the keys move", async () => {
    const clients = await viaEach(cluster.admins[0].secret);
    const ask = (client) => client.oprf("early").evaluate(["x"]);
    const output = await ask(clients[0]);
    const joining = await cluster.newServer();
    await cluster.succeed("cluster reshare --add server-3.json -o next.json");
    await joining.start();
    const requests = clients.map((client) => async () => expect(await ask(client)).toEqual(output));
    await during(requests, () => cluster.succeed("cluster move next.json"));

    // The second replica deals to the new server, and then makes a quorum with it alone.
    const next = JSON.parse(readFileSync(cluster.path("next.json"), "utf8"));
    next.servers[0].url = second.url;
    const admin = await cluster.connect({ cluster: cluster.sign(next), threads: 0 });
    await admin.admin.apply(admin.admin.sign(await admin.admin.keys.draftRefresh("early")));
    for (const id of [1, 2]) await cluster.server(id).kill();
    expect(await ask(admin)).toEqual(output);
    await cluster.revive();
  });

  test("serve again after the database drops their connections", async () => {
    await postgres.query(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'keymoot'",
    );
    for (const admin of await viaEach(cluster.admins[0].secret))
      await expect.poll(() => admin.oprf("early").evaluate(["x"]), { timeout: 30_000 }).toBeDefined();
  });
});
