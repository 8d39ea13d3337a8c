// A server that cheats, towards the client and towards its peer, and what is done about it.

import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { TestCluster } from "../harness/cluster.ts";
import { startDouble } from "../harness/double.ts";
import { startLaneDouble } from "../harness/lane-double.ts";
import { cmac, hex } from "./reference.ts";

const secret = randomBytes(16);
const TAG = hex(cmac(secret, "a"));
const ABORTED = { code: "ABORTED" };

/** A cluster in which server 2 may cheat server 1. */
function withCheat(servers) {
  const state = {
    cluster: undefined,
    /** Which messages have a bit flipped. */
    target: undefined,
    sign: async (name, prefer = [1, 2]) =>
      hex(await (await state.cluster.connect({ prefer })).aes(name).sign("a")),
    create: (name) => state.cluster.admin.admin.createKey(name, "aes", { secret }),
    barsOf: async (name) =>
      (await state.cluster.admin.admin.status()).servers.map(
        ({ keys }) => keys?.find((key) => key.name === name).barred,
      ),
    run: (line) => state.cluster.keymoot(line.split(" ")),
  };
  let double: Awaited<ReturnType<typeof startLaneDouble>>;
  beforeAll(async () => {
    state.cluster = await TestCluster.start({ servers, keys: {} });
    double = await startLaneDouble(state.cluster, { victim: 1, cheat: 2 }, (message, index) => {
      if (state.target?.(message, index)) message[message.length >> 1] ^= 1;
    });
  });
  afterEach(() => {
    state.target = undefined;
    return state.cluster.revive();
  });
  afterAll(async () => {
    await state.cluster.stop();
    double?.close();
  });
  return state;
}

/** A sitting starts with a check of 64 MACs under the stored keys. */
const STORED_CHECK = ({ length }) => Math.floor(length / 16) === 64;

describe("2-of-3", () => {
  const world = withCheat(3);

  test.each([
    ["its answer", (call) => call.forward().then((answer) => answer.map((byte) => byte ^ 1))],
    [
      "its share of the input",
      ({ params, forward }) =>
        forward({ ...params, secret: params.secret.map((byte, i) => byte ^ (i === 4)) }),
    ],
  ])("a server that changes %s is passed over, and never believed", async (what, cheat) => {
    const { cluster } = world;
    const name = what.split(" ").at(-1);
    await world.create(name);
    let cheated = 0;
    const double = await startDouble(cluster, 3, (call) =>
      call.method === "compute" && ++cheated ? cheat(call) : call.forward(),
    );
    onTestFinished(double.close);
    const connect = () => cluster.connect({ cluster: cluster.rerouted({ 3: double.url }), prefer: [3, 1] });

    expect(hex(await (await connect()).aes(name).sign("a"))).toBe(TAG);
    expect(cheated).toBeGreaterThan(0);
    await cluster.server(2).kill();
    await expect((await connect()).aes(name).verify("a", randomBytes(16))).rejects.toMatchObject(ABORTED);
  });

  test("a failed check under the stored keys bars that peer, through a restart, until a refresh", async () => {
    const { cluster } = world;
    await world.create("barred");
    world.target = STORED_CHECK;
    expect(await world.sign("barred")).toBe(TAG);
    world.target = undefined;
    await Promise.all([1, 3].map((id) => cluster.server(id).kill()));
    await cluster.server(1).start();
    await expect(world.sign("barred")).rejects.toThrow("server 2 is barred from key barred");

    await cluster.revive();
    expect(await world.barsOf("barred")).toEqual([[{ server: 2, cause: "failed" }], [], []]);
    const { stdout } = await world.run("status");
    expect(stdout).toContain("epoch 1, bars 2");
    expect(stdout).toMatch(/server 1: it bars server 2 from key barred.*keymoot key refresh barred/);
    expect(
      (await cluster.admin.audit.query({ key: "barred", principal: "server 1" })).accesses,
    ).toMatchObject([
      { operation: "bar-server", outcome: "denied" },
      { operation: "abort", outcome: "denied" },
    ]);

    expect(await world.run("key refresh barred")).toMatchObject({ status: 0 });
    expect(await world.barsOf("barred")).toEqual([[], [], []]);
    await cluster.server(3).kill();
    expect(await world.sign("barred")).toBe(TAG);
  });

  test("a restored server says that it may have forgotten a bar, until a refresh", async () => {
    const server = world.cluster.server(3);
    await world.create("restored");
    await world.cluster.keymoot(["server", "backup", ...server.args, "-o", "backup"]);
    await server.kill();
    rmSync(server.folder, { recursive: true });
    await world.cluster.keymoot(["server", "restore", "backup", ...server.args]);
    await server.start();
    const warning = "server 3: its share of key restored, version 1, is from a backup";
    expect((await world.run("status")).stdout).toContain(warning);
    await world.run("key refresh restored");
    expect((await world.run("status")).stdout).not.toContain(warning);
  });
});

describe("2-of-2", () => {
  const world = withCheat(2);

  test("a refresh lifts a bar even if the barred server must deal", async () => {
    await world.create("needed");
    world.target = STORED_CHECK;
    await expect(world.sign("needed")).rejects.toMatchObject(ABORTED);
    expect(await world.barsOf("needed")).toEqual([[{ server: 2, cause: "failed" }], []]);
    world.target = undefined;
    expect(await world.run("key refresh needed")).toMatchObject({ status: 0 });
    expect(await world.sign("needed")).toBe(TAG);
  });

  test("other failures bar no one, and a quorum gets only so many in a minute", async () => {
    await world.create("limited");
    const errors = [];
    world.target = (_, index) => index > 20;
    while (!errors.at(-1)?.message.includes("rest for")) {
      expect(errors.length).toBeLessThan(40);
      errors.push(await world.sign("limited").catch((error) => error));
      expect(errors.at(-1)).toMatchObject(ABORTED);
    }
    expect(errors.length).toBeGreaterThanOrEqual(10);
    expect(await world.barsOf("limited")).toEqual([[], []]);
  });
});
