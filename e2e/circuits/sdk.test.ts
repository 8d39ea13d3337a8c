// Rights, limits and the life of aes, hmac and kmac keys.

import { generateKeyPairSync, randomBytes } from "node:crypto";
import { issueGrant } from "@keymoot/sdk";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { enrol } from "../access-helpers.ts";
import { TestCluster } from "../harness/cluster.ts";
import { noSlow } from "../harness/slow.ts";
import { aes, cmac, hex, hmac } from "./reference.ts";

const secret = randomBytes(16);
const issuer = generateKeyPairSync("ec", {
  namedCurve: "P-256",
  publicKeyEncoding: { type: "spki", format: "pem" },
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
});
const [block, counter] = [randomBytes(16), randomBytes(16)];
const failure = (code, words = "") => ({ code, message: expect.stringContaining(words) });

let cluster: TestCluster;
let kms: TestCluster["admin"];
let secrets: Record<string, string>;
beforeAll(async () => {
  cluster = await TestCluster.start({ keys: {}, administrators: [1, 2] });
  kms = await cluster.connect({ prefer: [1, 2] });
  for (const mode of ["cmac", "ctr", "blocks"]) await kms.admin.createKey(mode, "aes", { secret, mode });
  const people = await enrol(cluster, "checker", "writer");
  secrets = people.secrets;
  await cluster.setPolicy({
    principals: people.principals,
    issuers: { app: { algorithm: "ES256", key: issuer.publicKey } },
    rules: [
      { principal: "checker", key: "*", operations: ["mac-verify"], quota: { elements: 3, per: "1h" } },
      { principal: "writer", key: "*", operations: ["block-encrypt", "encrypt", "decrypt", "sign"] },
      { issuer: "app", key: "cmac", operations: ["mac", "mac-verify"] },
    ],
  });
});
afterEach(() => cluster.revive());
afterAll(() => cluster.stop());

test("verifying is a right of its own, with a quota and audit entries", async () => {
  const key = (await cluster.connect({ identity: secrets.checker, prefer: [1, 2] })).aes("cmac");
  const tag = cmac(secret, "a");
  await expect(key.sign("a")).rejects.toMatchObject({ code: "DENIED" });
  const verdicts = await key.verifyMany(["a", "b", "a"], [tag, tag, tag.subarray(0, 4)], { reason: "hook" });
  expect(verdicts).toEqual([true, false, false]);
  await expect(key.verify("a", tag)).rejects.toMatchObject({ code: "QUOTA_EXCEEDED" });
  const { accesses } = await kms.audit.query({ principal: "checker" });
  expect(accesses[0]).toMatchObject({ operation: "mac", outcome: "denied" });
  expect(accesses.filter(({ outcome }) => outcome === "released")).toMatchObject([
    { operation: "mac-verify", elements: 3, reason: "hook", servers: [1, 2] },
  ]);
});

test("the right to encrypt blocks gives nothing else, under any key", async () => {
  const writer = await cluster.connect({ identity: secrets.writer, prefer: [1, 2] });
  expect(hex(await writer.aes("blocks").encryptBlocks(block))).toBe(hex(aes("ecb", secret, null, block)));
  await expect(writer.aes("blocks").decryptBlocks(block)).rejects.toMatchObject({ code: "DENIED" });
  await expect(writer.aes("ctr").ctr(block, { counter })).rejects.toMatchObject({ code: "DENIED" });
  await expect(writer.aes("cmac").sign(block)).rejects.toMatchObject({ code: "DENIED" });
  for (const name of ["cmac", "ctr"])
    await expect(writer.aes(name).encryptBlocks(block)).rejects.toMatchObject(
      failure("INVALID_INPUT", "mode blocks"),
    );
});

test("a grant gives only the operations that it lists", async () => {
  const allow = [{ key: "cmac", operations: ["mac-verify"] }];
  const getGrant = (request) =>
    issueGrant({ ...request, issuer: "app", privateKey: issuer.privateKey, subject: "u", allow });
  const key = (await cluster.connect({ getGrant, prefer: [1, 2] })).aes("cmac");
  expect(await key.verify("a", cmac(secret, "a"))).toBe(true);
  await expect(key.sign("a")).rejects.toMatchObject({ code: "DENIED" });
});

test.each([
  [
    "a long message",
    () => kms.aes("cmac").signMany(["", "x".repeat(4097)]),
    failure("LIMIT_EXCEEDED", "message 1"),
  ],
  ["a tag as text", () => kms.aes("cmac").verify("a", hex(block)), failure("INVALID_INPUT", "decode")],
  [
    "too few tags",
    () => kms.aes("cmac").verifyMany(["a", "b"], [block]),
    failure("INVALID_INPUT", "for each"),
  ],
  ["a tag cut short", () => kms.aes("cmac").sign("a", { length: 8 }), failure("INVALID_INPUT", "16 bytes")],
  [
    "part of a block",
    () => kms.aes("blocks").encryptBlocks(block.subarray(1)),
    failure("INVALID_INPUT", "16"),
  ],
  ["no counter", () => kms.aes("ctr").ctr("a"), failure("INVALID_INPUT", "counter")],
  [
    "too much data",
    () => kms.aes("ctr").ctr(Buffer.alloc(2 ** 20 + 1), { counter }),
    failure("LIMIT_EXCEEDED"),
  ],
  ["a key of another kind", () => kms.hmac("cmac").sign("a"), failure("WRONG_KEY_KIND")],
  ["an odd size", () => kms.admin.createKey("k", "aes", { bits: 100 }), failure("INVALID_INPUT", "128, 192")],
  [
    "a key of another size",
    () => kms.admin.createKey("k", "aes", { bits: 256, secret }),
    failure("INVALID_INPUT", "has 16"),
  ],
  [
    "an empty key",
    () => kms.admin.createKey("k", "hmac", { secret: Buffer.of() }),
    failure("INVALID_INPUT", "empty"),
  ],
  [
    "another kind's option",
    () => kms.admin.createKey("k", "hmac", { bits: 128 }),
    failure("INVALID_INPUT", "AES"),
  ],
])("%s is refused", (_, call, expected) => expect(call()).rejects.toMatchObject(expected));

test("nothing in gives nothing out", async () => {
  expect(await kms.aes("cmac").signMany([])).toEqual([]);
  expect(await kms.aes("ctr").ctr("", { counter })).toHaveLength(0);
});

test("a call that is aborted leaves the key usable, and an outage is no verdict", async () => {
  const [key, tag] = [kms.aes("cmac"), cmac(secret, "a")];
  const signal = AbortSignal.timeout(30);
  await expect(key.sign(randomBytes(1000), { signal })).rejects.toMatchObject({ name: "TimeoutError" });
  expect(await key.verify("a", tag)).toBe(true);
  await Promise.all([2, 3].map((id) => cluster.server(id).kill()));
  await expect(key.verify("a", tag)).rejects.toMatchObject({ code: "NO_QUORUM" });
});

test("an order tells nothing of a weak secret, and only its drafter can carry it out", async () => {
  const [weak, other] = [
    Buffer.from("hunter2"),
    await cluster.connect({ identity: cluster.admins[1].secret }),
  ];
  const draft = (by) => by.admin.draftKey("weak", "hmac", { secret: weak });
  const order = kms.admin.sign(await draft(kms));
  expect((await draft(other)).action.createKey.imported).not.toBe(order.action.createKey.imported);
  await expect(other.admin.apply(order, { secret: weak })).rejects.toThrow("another identity drafted it");
  await expect(kms.admin.apply(order, { secret })).rejects.toThrow("does not import this key");
  expect((await kms.admin.apply(order, { secret: weak })).key.publicKey).toBe(
    order.action.createKey.imported,
  );
  expect(hex(await kms.hmac("weak").sign("a"))).toBe(hex(hmac(weak, "a")));
});

test("a rotated cipher key keeps its size and mode, and asks which version is meant", async () => {
  await kms.admin.createKey("turning", "aes", { secret, mode: "ctr" });
  const { key } = await kms.admin.apply(kms.admin.sign(await kms.admin.keys.draftRotation("turning")));
  expect(key).toMatchObject({ version: 2, parameters: "128-ctr" });
  const under = (keyVersion) => kms.aes("turning").ctr(block, { counter, keyVersion }).then(hex);
  await expect(under(undefined)).rejects.toMatchObject(failure("INVALID_INPUT", "keyVersion"));
  expect(await under(1)).toBe(hex(aes("ctr", secret, counter, block)));
  expect(await under(2)).not.toBe(await under(1));
});

test.skipIf(noSlow)("a job of several requests keeps its order and its counter", async () => {
  const [data, progress] = [randomBytes(4096 + 5), []];
  const onProgress = ({ done }) => progress.push(done);
  expect(hex(await kms.aes("ctr").ctr(data, { counter, onProgress }))).toBe(
    hex(aes("ctr", secret, counter, data)),
  );
  const messages = [randomBytes(16), ...Array.from({ length: 16 }, () => randomBytes(256))];
  const tags = await kms.aes("cmac").signMany(messages, { onProgress });
  expect(tags.map(hex)).toEqual(messages.map((message) => hex(cmac(secret, message))));
  expect(progress).toEqual([4096, 4101, 16, 17]);
});

test.skipIf(noSlow)("the longest message has the right HMAC", async () => {
  const message = randomBytes(4096);
  await kms.admin.createKey("long", "hmac", { secret });
  expect(await kms.hmac("long").verify(message, hmac(secret, message))).toBe(true);
});

test("calls that come at once each get their own tag", async () => {
  const messages = Array.from({ length: 20 }, (_, i) => `message ${i}`);
  const tags = await Promise.all(messages.map((message) => kms.aes("cmac").sign(message)));
  expect(tags.map(hex)).toEqual(messages.map((message) => hex(cmac(secret, message))));
});

test.skipIf(noSlow)("a key stays the same key under a new server and a higher threshold", async () => {
  const small = await TestCluster.start({ servers: 2, keys: {} });
  onTestFinished(() => small.stop());
  await small.admin.admin.createKey("moved", "hmac", { secret });
  const joining = await small.newServer();
  await small.succeed("cluster reshare --add server-3.json --threshold 3 -o next.json");
  await joining.start();
  await small.succeed("cluster move next.json");
  const key = (await small.connect()).hmac("moved");
  expect(hex(await key.sign("a"))).toBe(hex(hmac(secret, "a")));
  await small.server(1).kill();
  await expect(key.sign("a")).rejects.toMatchObject({ code: "NO_QUORUM" });
});
