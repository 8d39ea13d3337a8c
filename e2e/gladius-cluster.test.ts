// Gladius keys among servers that are too few, that fail or cheat, and that change.

import { rmSync } from "node:fs";
import { generateIdentity, importGladiusKey } from "@keymoot/sdk";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { TestCluster } from "./harness/cluster.ts";
import { startDouble } from "./harness/double.ts";
import { startLaneDouble } from "./harness/lane-double.ts";
import { noSlow } from "./harness/slow.ts";

const read = async (kms, ciphertext, name = "inbox") =>
  Buffer.from((await kms.gladius(name).decrypt([ciphertext]))[0]).toString();

async function start(options) {
  const cluster = await TestCluster.start({ keys: {}, ...options });
  onTestFinished(() => cluster.stop());
  return cluster;
}

test("a cluster of fewer than 2t - 1 servers cannot make one", async () => {
  const cluster = await start({ servers: 2 });
  await expect(cluster.admin.admin.createKey("inbox", "gladius")).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringContaining("needs 2t - 1 = 3 servers"),
  });
});

describe("2-of-3", () => {
  let cluster: TestCluster;
  let sealed: Uint8Array;
  beforeAll(async () => {
    cluster = await TestCluster.start({ keys: { inbox: "gladius" } });
    sealed = await cluster.admin.gladius("inbox").encrypt("a tip");
  });
  afterAll(() => cluster.stop());

  async function throughDouble(behave, options = {}) {
    const double = await startDouble(cluster, 1, behave);
    onTestFinished(double.close);
    return cluster.connect({ cluster: cluster.rerouted({ 1: double.url }), ...options });
  }

  test("needs all three to decrypt, and says so, but not to encrypt", async () => {
    expect(await read(cluster.admin, sealed)).toBe("a tip");
    await cluster.server(2).kill();
    const kms = await cluster.connect();
    const later = await kms.gladius("inbox").encrypt("another");
    await expect(read(kms, later)).rejects.toMatchObject({
      code: "NO_QUORUM",
      message: expect.stringContaining("needs 3 of the 3 servers"),
    });
    await cluster.revive();
    expect(await read(await cluster.connect(), later)).toBe("another");
  });

  test("is not stranded in a cluster that could not serve it", async () => {
    await expect(cluster.admin.admin.draftCluster({ threshold: 3 })).rejects.toThrow(
      "needs 2t - 1 = 5 servers",
    );
    await expect(cluster.admin.admin.draftCluster({ remove: [3] })).rejects.toThrow(
      /inbox could not be moved.*2t - 1/,
    );
    const far = async (_, i) => ({
      url: `ws://127.0.0.1:${i + 1}`,
      identity: (await generateIdentity()).publicPart,
    });
    const add = await Promise.all(Array.from({ length: 8 }, far));
    await expect(cluster.admin.admin.draftCluster({ add, threshold: 6 })).rejects.toThrow("limit of 5");
  });

  test("old ciphertexts open after a refresh and after a rotation", async () => {
    const { keys } = cluster.admin.admin;
    const [reader, before] = [await cluster.connect(), await cluster.admin.key("inbox")];
    await read(reader, sealed);
    await cluster.carryOut(await keys.draftRefresh("inbox"));
    expect(await cluster.admin.key("inbox")).toEqual({ ...before, epoch: 2 });
    expect(await read(reader, sealed)).toBe("a tip");

    await cluster.carryOut(await keys.draftRotation("inbox"));
    const newer = await cluster.admin.gladius("inbox").encrypt("newer");
    expect(newer.subarray(3, 11)).not.toEqual(sealed.subarray(3, 11));
    expect((await reader.gladius("inbox").decrypt([newer, sealed])).map((m) => `${Buffer.from(m)}`)).toEqual([
      "newer",
      "a tip",
    ]);
  });

  test.each([
    ["a share of another key", (answer) => answer.with(20, answer[20] ^ 1)],
    ["a rejection", () => Uint8Array.of(1, 0, 0, 0, 0)],
  ])("a server that answers with %s causes an abort", async (_, change) => {
    const kms = await throughDouble(async ({ method, forward }) =>
      method === "compute" ? change(new Uint8Array(await forward())) : forward(),
    );
    await expect(read(kms, sealed)).rejects.toMatchObject({ code: "ABORTED" });
  });

  test.each([
    ["another public key", ({ page, more }) => ({ page: new Uint8Array(page).with(0, page[0] ^ 1), more })],
    ["a public key a byte at a time", () => ({ page: new Uint8Array(1), more: true })],
  ])("a server that hands out %s is named, and another is asked", async (_, change) => {
    const faults = [];
    const kms = await throughDouble(
      async ({ method, forward }) => (method === "attachment" ? change(await forward()) : forward()),
      { onFault: ({ server }) => faults.push(server) },
    );
    await kms.key("inbox");
    for (const id of [2, 3]) cluster.server(id).hang();
    const encrypting = kms.gladius("inbox").encrypt("a tip");
    await expect
      .poll(() => faults, { timeout: 10_000 })
      .toEqual([1])
      .finally(() => cluster.revive());
    expect(await read(cluster.admin, await encrypting)).toBe("a tip");
  });

  test("a server that cheats its peers causes an abort, in any phase, and does no lasting harm", async () => {
    let at: number | undefined;
    const double = await startLaneDouble(cluster, { victim: 2, cheat: 3 }, (message, index) => {
      if (index === at) message[0] ^= 1;
    });
    onTestFinished(double.close);
    const kms = await cluster.connect();
    // In turn: the masks, their check, the borrows, Rescue, and the last check.
    for (at of [7, 26, 45, 75, 113])
      await expect(read(kms, sealed), `message ${at}`).rejects.toMatchObject({ code: "ABORTED" });
    at = undefined;
    expect(await read(kms, sealed)).toBe("a tip");
  });
});

test("of four servers any three serve, and a refresh repairs one that has lost its disk", async () => {
  const cluster = await start({ servers: 4, keys: { inbox: "gladius" } });
  const sealed = await cluster.admin.gladius("inbox").encrypt("a tip");
  await cluster.server(2).kill();
  expect(await read(cluster.admin, sealed)).toBe("a tip");

  rmSync(cluster.server(2).folder, { recursive: true });
  await cluster.revive();
  await cluster.setPolicy({});
  await cluster.carryOut(await cluster.admin.admin.keys.draftRefresh("inbox"));
  await cluster.server(1).kill();
  expect(await read(await cluster.connect(), sealed)).toBe("a tip");
});

test.skipIf(noSlow)("a key moves to 3-of-5", { timeout: 300_000 }, async () => {
  const cluster = await start({ keys: { inbox: "gladius" } });
  const sealed = await cluster.admin.gladius("inbox").encrypt("a tip");
  const joining = [await cluster.newServer(), await cluster.newServer()];
  await cluster.succeed("cluster reshare --add server-4.json --add server-5.json --threshold 3 -o next.json");
  await Promise.all(joining.map((server) => server.start()));
  await cluster.succeed("cluster move next.json");
  expect(await read(cluster.admin, sealed)).toBe("a tip");
  await cluster.server(5).kill();
  await expect(read(cluster.admin, sealed)).rejects.toThrow("needs 5 of the 5 servers");
});

test.skipIf(noSlow)(
  "every parameter set is generated, used and refreshed",
  { timeout: 600_000 },
  async () => {
    const cluster = await start({});
    for (const set of ["pompeii-2304", "fulham-2304", "hispaniensis-1024", "hispaniensis-2048"]) {
      await cluster.admin.admin.createKey(set, "gladius", { parameters: set });
      const exported = (await cluster.admin.gladius(set).publicKey()).export();
      const sealed = await (await importGladiusKey(exported)).encrypt(set);
      if (set !== "hispaniensis-2048")
        await cluster.carryOut(await cluster.admin.admin.keys.draftRefresh(set));
      expect(await read(cluster.admin, sealed, set)).toBe(set);
    }
  },
);
