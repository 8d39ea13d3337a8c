// What version 1 of each format stored must stay readable, so the samples are never made again: a new
// format gets a new folder. Their identities and shares are PUBLIC TEST KEYS, and protect nothing.

import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, verify } from "@keymoot/sdk";
import { loadCore, wasm } from "@keymoot/sdk/internal";
import { type DevCluster, startDevCluster } from "@keymoot/server";
import getPort from "get-port";
import { afterAll, beforeAll, expect, test } from "vitest";
import { texts } from "./harness/cluster.ts";
import { keymoot } from "./harness/command.ts";
import { samplePath } from "./harness/samples.ts";

const sample = (path) => readFileSync(samplePath(path), "utf8");
const dir = mkdtempSync(join(tmpdir(), "keymoot-test-"));
const run = (...args) =>
  keymoot(["--cluster", "cluster.json", "--identity", "admin.identity", ...args], { cwd: dir });

let dev: DevCluster;
beforeAll(async () => {
  await loadCore();
  cpSync(samplePath("cluster"), dir, { recursive: true });
  // The copy gets ports of its own, so that two runs of this test can share a machine.
  const description = JSON.parse(sample("cluster/cluster.json"));
  for (const server of description.servers)
    server.url = `ws://127.0.0.1:${await getPort({ host: "127.0.0.1" })}`;
  const signed = wasm.signCluster(description, wasm.Identity.parse(sample("cluster/admin.identity")));
  writeFileSync(join(dir, "cluster.json"), JSON.stringify(signed));
  dev = await startDevCluster({ dir });
});
afterAll(async () => {
  await dev?.stop();
  rmSync(dir, { recursive: true });
});

test.each(["keytree", "hise"])("the %s file verifies and decrypts", async (scheme) => {
  const path = samplePath(`${scheme}.km`);
  const info = await verify(readFileSync(path), { cluster: sample("cluster/cluster.json") });
  expect(info).toMatchObject({
    formatVersion: 1,
    records: 6,
    header: { scheme, dataset: "readings", labels: { site: "north" } },
  });
  expect(await run("decrypt", path)).toMatchObject({ status: 0, stdout: sample("readings.csv") });
});

test("the stored policy still gives its reader one window, and no more", async () => {
  const kms = await connect({ cluster: dev.cluster, identity: sample("reader.identity") });
  const read = (window) =>
    texts(kms.records("default").decrypt(readFileSync(samplePath("keytree.km")), window));
  expect(await read({ from: "2026-03-01T14:00Z", to: "2026-03-01T15:00Z" })).toEqual([
    "2026-03-01T14:00:00Z,3\n",
    "2026-03-01T14:30:00Z,4\n",
  ]);
  await expect(read({})).rejects.toMatchObject({ code: "DENIED" });
  kms.close();
});

test("the stored audit logs verify, and hold their old entries", async () => {
  expect(await run("audit", "verify")).toMatchObject({ status: 0, stderr: "" });
  expect((await run("audit", "query", "--json")).stdout).toContain("frozen sample");
});
