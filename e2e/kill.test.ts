// kill -9 of a server or of the command, at random moments while shares are being made.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { TestCluster, texts } from "./harness/cluster.ts";
import { KEYMOOT } from "./harness/command.ts";
import { query } from "./harness/database.ts";
import { noSlow } from "./harness/slow.ts";

describe.skipIf(noSlow)("kill -9 loses no key", { timeout: 600_000 }, () => {
  let cluster: TestCluster;
  let file: Uint8Array;
  beforeEach(async () => {
    cluster = await TestCluster.start();
    file = await cluster.admin.records("default").encrypt(["a"]);
  });
  afterEach(() => cluster.stop());

  async function expectReadable(name = "default", bytes = file) {
    const kms = await cluster.connect({ threads: 0 });
    expect(await texts(kms.records(name).decrypt(bytes))).toEqual(["a"]);
    kms.close();
  }

  /** Runs a command until server 1 has a new row in `table`, and within `ms` kills it, and `victim` first. */
  async function interrupt(line, victim, { table = "keys", ms = 200 } = {}) {
    const rows = () => query(cluster.server(1), `SELECT * FROM ${table}`).length;
    const before = rows();
    const args = [...line.split(" "), "--cluster", "cluster.json", "--identity", "admin.identity"];
    const command = spawn(process.execPath, [KEYMOOT, ...args], { cwd: cluster.dir, stdio: "ignore" });
    const ended = once(command, "exit");
    await expect.poll(rows, { interval: 2, timeout: 60_000 }).toBeGreaterThan(before);
    await sleep(Math.random() * ms);
    await victim?.kill();
    command.kill("SIGKILL");
    await ended;
  }

  /** A run that outlived its command may end while the next is drafted. */
  const retried = (act) =>
    expect.poll(() => act().then(() => "done", String), { timeout: 90_000 }).toBe("done");

  test("in generation", async () => {
    const { admin } = cluster.admin;
    const files = new Map();
    for (let round = 0; round < 8; round++) {
      const name = `key${round}`;
      await interrupt(`key create ${name}`, cluster.servers[round % 4]);
      await expectReadable();
      await cluster.revive();
      await retried(() =>
        admin.createKey(name, "records").catch((error) => expect(error.message).toContain("exists already")),
      );
      files.set(name, await cluster.admin.records(name).encrypt(["a"]));
    }
    for (const server of cluster.servers) {
      await server.kill();
      for (const [name, bytes] of files) await expectReadable(name, bytes);
      await server.start();
    }
  });

  test("in a refresh", async () => {
    for (let round = 0; round < 8; round++) {
      await interrupt("key refresh default", cluster.servers[round % 4]);
      await expectReadable();
      await cluster.revive();
      await retried(async () => cluster.carryOut(await cluster.admin.admin.keys.draftRefresh("default")));
    }
    await cluster.server(1).kill();
    await expectReadable();
  });

  test("in a change of servers", async () => {
    let last = cluster.server(3);
    for (let round = 0; round < 8; round++) {
      await last.kill();
      const joining = await cluster.newServer();
      await cluster.succeed(`cluster replace ${last.id} server-${joining.id}.json -o next.json`);
      await joining.start();
      const victim = [cluster.server(1), cluster.server(2), joining][round % 4];
      // First while the servers take up the description, and then while the key moves.
      await interrupt("cluster move next.json", victim, round < 4 ? { table: "clusters", ms: 30 } : {});
      await victim?.start();
      await expectReadable();
      await retried(() => cluster.succeed("cluster move next.json"));
      last = joining;
    }
    await cluster.server(1).kill();
    await expectReadable();
  });
});
