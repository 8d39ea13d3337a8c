// The frozen samples of single values, rows, partial keys and orders. Like the others, they are never
// made again, and their identities and shares are PUBLIC TEST KEYS.

import { readFileSync } from "node:fs";
import { connect, type Keymoot, verify } from "@keymoot/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startSampleCluster } from "./harness/sample-cluster.ts";
import { samplePath } from "./harness/samples.ts";

const sample = (name) => readFileSync(samplePath(`values/${name}`));
const text = (values) => values.map((value) => Buffer.from(value).toString());
const associatedData = "frozen sample";

let dev: Awaited<ReturnType<typeof startSampleCluster>>;
let kms: Keymoot;
beforeAll(async () => {
  dev = await startSampleCluster("values/cluster");
  kms = await connect({ cluster: dev.cluster, identity: dev.admin });
});
afterAll(async () => {
  kms?.close();
  await dev?.stop();
});

test("the atse file verifies and decrypts, and so does its row", async () => {
  expect(await verify(sample("atse.km"), { cluster: dev.cluster })).toMatchObject({
    formatVersion: 1,
    records: 6,
    header: { scheme: "atse", dataset: "readings", labels: { site: "north" } },
  });
  const stdout = readFileSync(samplePath("readings.csv"), "utf8");
  expect(await dev.keymoot("decrypt", samplePath("values/atse.km"))).toMatchObject({ status: 0, stdout });
  const [{ index, data }] = await kms.records("atse").decryptRows([sample("atse.row")]);
  expect([index, ...text([data])]).toEqual([2, "2026-03-01T14:00:00Z,3\n"]);
});

test("the cell opens with each stored partial key, and with its whole key", async () => {
  const [table, cells] = [kms.ftkd("atse").table("staff"), [sample("table.cell")]];
  expect(text(await table.decrypt(sample("left.key"), ["salary"], cells))).toEqual(["a cell"]);
  expect(text(await table.decrypt(sample("right.key"), ["7"], cells))).toEqual(["a cell"]);
  expect(text(await table.decryptCells([["7", "salary"]], cells))).toEqual(["a cell"]);
});

test("the message opens with the stored identity key, and with a new one", async () => {
  for (const identityKey of [sample("identity.key"), undefined]) {
    const opened = await kms
      .ftkd("atse")
      .decryptInbox([sample("identity.message")], { associatedData, identityKey });
    expect(text(opened)).toEqual(["a message"]);
  }
});

test.each(["secrets", "elgamal"])("the %s value unwraps", async (kind) => {
  const path = samplePath(`values/${kind}.value`);
  const run = await dev.keymoot("unwrap", path, "--key", kind, "--associated-data", associatedData);
  expect(run).toMatchObject({ status: 0, stdout: "a value" });
});

test("the orders can still be carried out", async () => {
  for (const name of ["policy", "key"])
    expect(await dev.keymoot("order", "apply", samplePath(`values/${name}.order`))).toMatchObject({
      status: 0,
      stderr: "",
    });
  expect((await kms.admin.policy()).text).toContain("domain: staff");
  expect(await kms.key("ordered")).toMatchObject({ kind: "secrets" });
});
