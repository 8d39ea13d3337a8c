// What callers get wrong, above all where no compiler checks them.

import { getEventListeners } from "node:events";
import { connect, issueGrant, type Keymoot, publicPartOf, verify, verifyBlsBatch } from "@keymoot/sdk";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { collect, TestCluster, texts } from "./harness/cluster.ts";
import { failureOf, rows } from "./harness/data.ts";
import { startDouble } from "./harness/double.ts";
import { serveBytes } from "./harness/http.ts";

let cluster: TestCluster;
let kms: Keymoot;
let file: Uint8Array;
beforeAll(async () => {
  cluster = await TestCluster.start({ servers: 2, keys: { default: "records", vault: "secrets" } });
  kms = cluster.admin;
  file = await kms.records("default").encrypt(["a", "b"]);
});
afterAll(() => cluster.stop());

const records = () => kms.records("default");
const GRANT = { cluster: "00", issuer: "app", subject: "7", sessionKey: "a".repeat(43), allow: [] };

test.each([
  ["no options", () => connect(), "cluster.json"],
  ["a cluster file read as bytes", () => cluster.connect({ cluster: Buffer.from("{}") }), "cluster.json"],
  ["no cluster to verify against", () => verify(file), "cluster.json"],
  ["servers' ids as text", () => cluster.connect({ prefer: ["1"] }), "`prefer`"],
  ["an identity read as bytes", () => publicPartOf(Buffer.from("a")), "the text of an identity"],
  ["no name for a key to write with", () => kms.secrets(undefined).wrap("a"), "name is a string"],
  ["no name for a key to read with", () => texts(kms.records(undefined).decrypt(file)), "name is a string"],
  ["a version as text", () => kms.secrets("vault").wrap("a", { keyVersion: "1" }), "whole number"],
  ["a field's name for `time`", () => records().encrypt(["a"], { time: "at" }), "`time` is a function"],
  ["an encoding for `encode`", () => records().encrypt(["a"], { encode: "utf8" }), "`encode` is a function"],
  ["half a character in a dataset", () => records().encrypt(["a"], { dataset: "\ud800" }), "lone surrogate"],
  [
    "half a character in a label",
    () => records().encrypt(["a"], { labels: { a: "\ud800" } }),
    "lone surrogate",
  ],
  ["rows in the place of groups", () => collect(records().encryptGroups(["abc"])), "lists of records"],
  ["a range that ends in null", () => texts(records().decrypt(file, { range: [0, null] })), "[start, end]"],
  ["null for a range", () => texts(records().decrypt(file, { range: null })), "[start, end]"],
  [
    "a `read` that gives no bytes",
    () => texts(records().decrypt({ size: 9, read: async () => ({}) })),
    "`read`",
  ],
  ["a ciphertext in base64", () => kms.secrets("vault").unwrap("AQAF"), "decode it"],
  ["a row in base64", () => records().decryptRows(["AQAF"]), "decode it"],
  ["a cell in base64", () => kms.ftkd("a").table("b").decrypt(file, ["c"], ["AQAF"]), "decode it"],
  [
    "a left key that was not awaited",
    () => kms.ftkd("a").domain("b").complete(Promise.resolve(), ["c"]),
    "Uint8Array",
  ],
  ["an identity key in base64", () => kms.ftkd("a").decryptInbox([], { identityKey: "AQAF" }), "decode it"],
  ["no signatures", () => verifyBlsBatch("00", ["a"]), "list of signatures"],
  ["a number for a grant's subject", () => issueGrant({ ...GRANT, subject: 7 }), "subject must be"],
  ["all of cluster.json for a grant", () => issueGrant({ ...GRANT, cluster: "{}" }), "`id`"],
  ["one scope for a grant", () => issueGrant({ ...GRANT, allow: {} }), "list of scopes"],
  ["a reversed window of the audit log", () => kms.audit.query({ from: 2, to: 1 }), "end before it starts"],
  ["a file of heads for its list", () => kms.audit.verify({ saved: { heads: [] } }), "list of heads"],
  ["half a threshold", () => kms.admin.draftCluster({ threshold: 2.5 }), "whole number"],
])("%s is refused, with the cause", async (_, call, words) => {
  await expect(async () => call()).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringContaining(words),
  });
});

test("a closed client says so, and does not look like an outage", async () => {
  const closed = await cluster.connect();
  const underWay = failureOf(closed.keys());
  closed.close();
  const later = [closed.secrets("vault").wrap("a"), closed.admin.status(), closed.audit.query()];
  for (const error of await Promise.all([underWay, ...later.map(failureOf)]))
    expect(error).toMatchObject({ code: "UNAVAILABLE", message: "this client was closed" });
});

test("an onFault that throws changes no outcome", async () => {
  const double = await startDouble(cluster, 1, async ({ method, forward }) =>
    method === "keys" ? 7 : forward(),
  );
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => void [double.close(), warn.mockRestore()]);
  const onFault = () => JSON.parse("a bug");
  const client = await cluster.connect({ cluster: cluster.rerouted({ 1: double.url }), onFault });
  await expect(client.keys()).rejects.toMatchObject({ code: "PEER_MISBEHAVED", servers: [1] });
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/server 1 sent .*onFault failed/)]]);
});

test("many encryptions and downloads under one signal add one listener to it", async () => {
  const site = await serveBytes(file);
  onTestFinished(site.close);
  const { signal } = new AbortController();
  let most = 0;
  const count = () => {
    most = Math.max(most, getEventListeners(signal, "abort").length);
  };
  site.interfere = count;
  await Promise.all(
    rows(4).flatMap((row) => [
      records().encrypt([row], { signal, onProgress: count, encode: () => count() ?? row }),
      texts(records().decrypt(site.url, { signal })),
    ]),
  );
  expect([most, getEventListeners(signal, "abort").length]).toEqual([1, 0]);
});
