// What version 1 of each format stored must stay readable, so the samples are never made again: a new
// format gets a new folder. Their identities and shares are PUBLIC TEST KEYS, and protect nothing.

import { readFileSync } from "node:fs";
import { connect, verify } from "@keymoot/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { texts } from "./harness/cluster.ts";
import { startSampleCluster } from "./harness/sample-cluster.ts";
import { samplePath } from "./harness/samples.ts";

const sample = (path) => readFileSync(samplePath(path), "utf8");
const run = (...args) => dev.keymoot(...args);

let dev: Awaited<ReturnType<typeof startSampleCluster>>;
beforeAll(async () => {
  dev = await startSampleCluster("cluster");
});
afterAll(() => dev?.stop());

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
