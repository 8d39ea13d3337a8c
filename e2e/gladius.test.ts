import { generateKeyPairSync, randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { type GladiusKey, importGladiusKey, inspectGladius, issueGrant } from "@keymoot/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { enrol, replaceLast } from "./access-helpers.ts";
import { TestCluster } from "./harness/cluster.ts";
import { runNode } from "./harness/command.ts";
import { flipped } from "./harness/data.ts";
import { startSampleCluster } from "./harness/sample-cluster.ts";
import { samplePath } from "./harness/samples.ts";

const CHUNK = 65_536;
const issuer = generateKeyPairSync("ec", { namedCurve: "P-256" });
const shown = (outcomes) => outcomes.map((outcome) => outcome.code ?? Buffer.from(outcome).toString());
const run = (line, options?) => cluster.keymoot(line.split(" "), options);

let cluster: TestCluster;
let secrets: Record<string, string>;
let key: GladiusKey;
beforeAll(async () => {
  cluster = await TestCluster.start({ keys: { inbox: "gladius", bids: "elgamal" } });
  key = cluster.admin.gladius("inbox");
  const enrolled = await enrol(cluster, "ada", "bob", "tax");
  secrets = enrolled.secrets;
  const unwrap = { key: "inbox", operations: ["unwrap"] };
  await cluster.setPolicy({
    principals: enrolled.principals,
    groups: { people: ["ada", "bob"] },
    issuers: { app: { algorithm: "ES256", key: issuer.publicKey.export({ type: "spki", format: "pem" }) } },
    rules: [
      { group: "people", ...unwrap, owners: ["$self"] },
      { principal: "tax", ...unwrap, labels: { topic: "tax" }, quota: { elements: 3, per: "1h" } },
      { issuer: "app", ...unwrap, owners: ["$self", "ada"] },
    ],
  });
});
afterAll(() => cluster.stop());

describe("the SDK", () => {
  test("encrypts offline, and decrypts more ciphertexts than a request holds, in order", async () => {
    const publicKey = await importGladiusKey((await key.publicKey()).export());
    expect(await cluster.admin.key("inbox")).toMatchObject({
      parameters: "pompeii-1024",
      publicKey: publicKey.certified,
    });
    const messages = Array.from({ length: 19 }, (_, i) => "é".repeat(i));
    const seal = (message, i) => publicKey.encrypt(message, { owner: i === 5 ? "bob" : undefined });
    const progress = [];
    const onProgress = ({ done }) => progress.push(done);
    expect(shown(await key.decrypt(await Promise.all(messages.map(seal)), { onProgress }))).toEqual(messages);
    expect(progress.at(-1)).toBe(19);
    expect(await key.encrypt("a")).not.toEqual(await key.encrypt("a"));
    expect(await key.decrypt([])).toEqual([]);
  });

  test("rejects any change, which spoils no other ciphertext and is no abort", async () => {
    const options = { owner: "ada", labels: { topic: "tax" }, associatedData: "row 7" };
    const good = await key.encrypt("a tip", options);
    const bad = [
      flipped(good, 100),
      flipped(good, -45),
      flipped(good, -20),
      replaceLast(good, "ada", "bob"),
      replaceLast(good, "tax", "fun"),
      good.subarray(0, -1),
      good.subarray(0, 50),
      Buffer.alloc(0),
      await cluster.admin.elgamal("bids").encrypt("a bid"),
    ];
    const outcomes = await key.decryptEach([...bad, good], { associatedData: "row 7" });
    expect(shown(outcomes)).toEqual([...bad.map(() => "DAMAGED_DATA"), "a tip"]);
    for (const { message } of outcomes.slice(0, 5)) expect(message).toContain("the servers rejected");
    await expect(key.decrypt([good])).rejects.toThrow("other associated data");

    expect(await inspectGladius(good)).toEqual({ owner: "ada", labels: { topic: "tax" } });
    expect(shown(await key.decrypt([good], options))).toEqual(["a tip"]);
    await expect(key.decrypt([good], { ...options, owner: "bob" })).rejects.toThrow('owner is not "bob"');
    await expect(key.decrypt([good], { ...options, labels: { a: "b" } })).rejects.toThrow("lacks the label");
  });

  test("streams, and yields nothing that has not been authenticated", async () => {
    const message = randomBytes(5 * 2 ** 20 + 1);
    const sealed = await buffer(
      new Blob([message]).stream().pipeThrough((await key.publicKey()).encryptStream()),
    );
    expect(message.equals(await buffer(key.decryptStream(new Blob([sealed]))))).toBe(true);
    await expect(key.decryptStream(flipped(sealed, -CHUNK)).next()).rejects.toThrow("the servers rejected");

    let readings = 0;
    const [changed, pieces] = [flipped(sealed, 3 * 2 ** 20), []];
    const read = async (offset, length) => {
      if (offset === 0) readings++;
      return (readings === 1 ? sealed : changed).subarray(offset, offset + length);
    };
    await expect(async () => {
      for await (const piece of key.decryptStream({ size: sealed.length, read })) pieces.push(piece);
    }).rejects.toThrow("changed while it was being read");
    const released = Buffer.concat(pieces);
    expect(released.length).toBeLessThan(3 * 2 ** 20);
    expect(released.equals(message.subarray(0, released.length))).toBe(true);
  });

  test("says what is wrong with its input", async () => {
    const exported = (await key.publicKey()).export();
    const saved = Buffer.from(`\ufeff${exported.replace(/.{64}/g, "$&\r\n")}\r\n`);
    expect((await importGladiusKey(saved)).export()).toBe(exported);
    for (const junk of ["", "not base64!", (await cluster.admin.key("inbox")).publicKey])
      await expect(importGladiusKey(junk)).rejects.toThrow("not an exported gladius public key");
    const damaged = flipped(Buffer.from(exported, "base64"), 500).toString("base64");
    await expect(importGladiusKey(damaged)).rejects.toMatchObject({ code: "DAMAGED_DATA" });
    for (const options of [
      { owner: "" },
      { owner: "a\n" },
      { owner: "\ud800" },
      { labels: { "a b": "c" } },
      { labels: { a: 1 } },
    ])
      await expect(key.encrypt("a", options)).rejects.toMatchObject({ code: "INVALID_INPUT" });
    await expect(cluster.admin.gladius("bids").encrypt("a")).rejects.toMatchObject({
      code: "WRONG_KEY_KIND",
    });
  });
});

describe("access", () => {
  const as = async (name) => (await cluster.connect({ identity: secrets[name] })).gladius("inbox");

  test("rules go by owner and labels, quotas count ciphertexts, and the log has it all", async () => {
    const addresses = [{ owner: "ada", labels: { topic: "tax" } }, { owner: "bob" }, { owner: "$self" }, {}];
    const sealed = await Promise.all(addresses.map((address, i) => key.encrypt(`tip ${i}`, address)));
    const [bob, tax] = [await as("bob"), await as("tax")];
    expect(shown(await bob.decryptEach(sealed))).toEqual(["DENIED", "tip 1", "DENIED", "DENIED"]);
    await expect(bob.decrypt(sealed)).rejects.toSatisfy(({ servers }) => servers.length > 0);
    await expect(bob.decrypt([sealed[0]])).rejects.toThrow(/for owner "ada".*only for the owners/);
    expect(shown(await bob.decryptEach([replaceLast(sealed[0], "ada", "bob")]))).toEqual(["DAMAGED_DATA"]);

    const twice = [sealed[0], sealed[0]];
    expect(shown(await tax.decryptEach([...twice, sealed[1]], { reason: "audit" }))).toEqual([
      "tip 0",
      "tip 0",
      "DENIED",
    ]);
    await expect(tax.decrypt(twice)).rejects.toMatchObject({ code: "QUOTA_EXCEEDED" });
    const { accesses } = JSON.parse((await run("audit query --principal tax --json")).stdout);
    expect(accesses[0]).toMatchObject({
      operation: "unwrap",
      outcome: "released",
      elements: 2,
      reason: "audit",
      address: addresses[0],
      servers: [1, 2, 3],
    });
    expect(accesses[1]).toMatchObject({ outcome: "denied", address: { owner: "bob" } });
    expect((await run("audit query --principal tax")).stdout).toContain('owner "ada"');
  });

  test("a grant narrows its issuer's owners", async () => {
    const getGrant = (request) =>
      issueGrant({
        ...request,
        issuer: "app",
        privateKey: issuer.privateKey.export({ type: "pkcs8", format: "pem" }),
        subject: "7",
        allow: [{ key: "inbox", operations: ["unwrap"], owners: ["$self", "bob"] }],
      });
    const sealed = await Promise.all(["app:7", "ada", "bob"].map((owner) => key.encrypt("tip", { owner })));
    const user = (await cluster.connect({ getGrant })).gladius("inbox");
    expect(shown(await user.decryptEach(sealed))).toEqual(["tip", "DENIED", "DENIED"]);
  });

  test("the command writes and explains such rules", async () => {
    const check = async (rest) => (await run(`policy check bob --key inbox --op unwrap ${rest}`)).status;
    expect([await check("--owner bob"), await check("--owner eve --label a=b")]).toEqual([0, 3]);
    expect((await run("allow bob --key inbox --op unwrap --owner eve --label a=b")).status).toBe(0);
    expect([await check("--owner eve --label a=b"), await check("--owner eve")]).toEqual([0, 3]);
    expect((await run("allow bob --key inbox --op decrypt --owner eve")).stderr).toContain(
      "limits only unwrap",
    );
  });
});

describe("the command", () => {
  test("wraps offline, past the limit of other kinds, and unwraps from a pipe", async () => {
    const [message, env] = [randomBytes(17 * 2 ** 20), { KEYMOOT_CLUSTER: "none", KEYMOOT_IDENTITY: "none" }];
    expect(await run("key export inbox -o inbox.pub")).toMatchObject({ status: 0 });
    const wrapped = await run("wrap --public-key-file inbox.pub --owner ada --label a=b", {
      input: message,
      env,
    });
    const opened = await run("unwrap --key inbox --identity ada.identity --label a=b", {
      input: wrapped.bytes,
    });
    expect([opened.stderr, opened.bytes.equals(message)]).toEqual(["", true]);
  });

  test("writes nothing for a ciphertext that is rejected or denied", async () => {
    await run(`wrap ${cluster.write("empty", "")} --key inbox --owner ada --associated-data x -o empty.gl`);
    const unwrap = (rest) => run(`unwrap empty.gl --key inbox -o out ${rest}`);
    expect(await unwrap("--associated-data y")).toMatchObject({
      status: 5,
      stderr: expect.stringContaining("rejected"),
    });
    expect(await unwrap("--associated-data x --identity bob.identity")).toMatchObject({ status: 3 });
    expect(existsSync(cluster.path("out"))).toBe(false);
    expect(await unwrap("--associated-data x")).toMatchObject({ status: 0 });
    expect(statSync(cluster.path("out"))).toMatchObject({ size: 0, mode: 0o100600 });
    expect((await run("unwrap empty.gl --key inbox -o empty.gl")).stderr).toContain("is the input");
    expect((await run("wrap empty --key bids --owner ada")).stderr).toContain("only a gladius key");
  });

  test("creates a key with the parameters that it is given", async () => {
    expect(await run("key create strict --kind gladius --parameters fulham-1024")).toMatchObject({
      status: 0,
    });
    const strict = cluster.admin.gladius("strict");
    const sealed = await strict.encrypt("a tip");
    expect((await strict.publicKey()).parameters).toBe("fulham-1024");
    const ciphertexts = [sealed, flipped(sealed, -2), await key.encrypt("a tip")];
    expect(shown(await strict.decryptEach(ciphertexts))).toEqual(["a tip", "DAMAGED_DATA", "DAMAGED_DATA"]);
    expect(await run("key create other --kind gladius --parameters mainz")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("one of pompeii-1024, "),
    });
    const imported = await run(
      `key import other --kind gladius --hex-file ${cluster.write("hex", "00".repeat(32))}`,
    );
    expect(imported).toMatchObject({ status: 2, stderr: expect.stringContaining("import") });
  });
});

test("the example runs", async () => {
  const { stdout } = await runNode([fileURLToPath(new URL("../examples/dist/gladius.js", import.meta.url))]);
  expect(stdout).toMatch(
    /reads it: Look at the harbour contract.\n.*may not: DENIED\n.*on it: DAMAGED_DATA\n$/,
  );
});

test("the frozen samples open, and the frozen public key still encrypts", async ({ onTestFinished }) => {
  const dev = await startSampleCluster("gladius/cluster");
  onTestFinished(dev.stop);
  for (const set of ["pompeii-1024", "fulham-2304"]) {
    const unwrap = [
      "unwrap",
      samplePath(`gladius/${set}.value`),
      "--key",
      set,
      "--associated-data",
      "frozen sample",
    ];
    expect(await dev.keymoot(...unwrap, "--owner", "ada", "--label", "topic=tax")).toMatchObject({
      status: 0,
      stdout: set === "pompeii-1024" ? "a value\n".repeat(9000) : "a value\n",
    });
  }
  const publicKey = samplePath("gladius/pompeii-1024.pub");
  await dev.keymoot("wrap", publicKey, "--public-key-file", publicKey, "-o", "new.value");
  expect(await dev.keymoot("unwrap", "new.value", "--key", "pompeii-1024")).toMatchObject({
    stderr: "",
    stdout: readFileSync(publicKey, "utf8"),
  });
});
