// The drill of docs/operations.md, with a backup that is older than the last refresh.

import { rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { TestCluster, texts } from "./harness/cluster.ts";
import { noSlow } from "./harness/slow.ts";

test.skipIf(noSlow)(
  "a server restored from before a refresh is reported, and a refresh repairs it",
  async () => {
    const cluster = await TestCluster.start();
    onTestFinished(() => cluster.stop());
    const server = cluster.server(1);
    const ok = async (...args) => expect(await cluster.keymoot(args)).toMatchObject({ status: 0 });
    const file = await cluster.admin.records("default").encrypt(["old"]);
    const read = async () =>
      texts((await cluster.connect({ threads: 0, prefer: [1] })).records("default").decrypt(file));

    await ok("server", "backup", ...server.args, "-o", "backup");
    await ok("key", "refresh", "default");
    await cluster.admin.admin.createKey("later", "oprf");
    await cluster.setPolicy({});
    await server.kill();
    rmSync(server.folder, { recursive: true });
    await ok("server", "restore", "backup", ...server.args);
    await server.start();

    expect(await read()).toEqual(["old"]);
    const { stdout, stderr } = await cluster.keymoot(["status"]);
    for (const name of ["default", "later"]) {
      expect(stdout + stderr).toContain(`key refresh ${name}`);
      await ok("key", "refresh", name);
    }
    const { servers } = await cluster.admin.admin.status();
    expect(servers.map(({ policy }) => policy.number)).toEqual([2, 2, 2]);
    expect((await cluster.admin.audit.verify()).logs.map(({ problems }) => problems)).toEqual([[], [], []]);
    await cluster.server(2).kill();
    expect(await read()).toEqual(["old"]);
    expect((await cluster.admin.oprf("later").evaluate(["x"])).outputs).toHaveLength(1);
  },
);
