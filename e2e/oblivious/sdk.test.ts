import { randomBytes, randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { encryptElgamal, generateIdentity, type Keymoot, verifyBls, verifyBlsBatch } from "@keymoot/sdk";
import { MAX_CIPHERTEXT_BYTES } from "@keymoot/sdk/internal";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TestCluster } from "../harness/cluster.ts";
import { noShared, sharedPath } from "../harness/shared.ts";
import {
  blsKey,
  hex,
  nobleOprf,
  nobleSign,
  nobleVerifies,
  numbered,
  ristrettoKey,
  text,
  unhex,
} from "./reference.ts";

const CHECKS = ["umsep", "msep"];
const known = { oprf: ristrettoKey(), voprf: ristrettoKey() };
let cluster: TestCluster;
let kms: Keymoot;

const fails = (call, code, message = "") =>
  expect(call).rejects.toMatchObject({ code, message: expect.stringContaining(message) });

beforeAll(async () => {
  cluster = await TestCluster.start({
    keys: { hash: "oprf", tokens: "bls", bids: "elgamal", other: "elgamal" },
  });
  kms = cluster.admin;
  await kms.admin.createKey("oprf", "oprf", { secret: known.oprf.secretKey });
  await kms.admin.createKey("voprf", "oprf", { secret: known.voprf.secretKey, mode: "voprf" });
});
afterAll(() => cluster.stop());

describe("OPRF", () => {
  test.skipIf(noShared).each([
    [0, "oprf"],
    [1, "voprf"],
  ])("gives RFC 9497's vectors in mode %i", async (number, mode) => {
    const suite = JSON.parse(readFileSync(sharedPath("vectors/rfc9497-allVectors.json"), "utf8")).find(
      (suite) => suite.identifier === "ristretto255-SHA512" && suite.mode === number,
    );
    const info = await kms.admin.createKey(`rfc-${mode}`, "oprf", { secret: unhex(suite.skSm), mode });
    expect(info).toMatchObject({ mode, publicKey: suite.pkSm ?? expect.any(String) });
    expect(suite.vectors.length).toBeGreaterThan(1);
    for (const check of CHECKS) {
      for (const { Input, Output } of suite.vectors) {
        const { outputs } = await kms.oprf(info.name).evaluate(Input.split(",").map(unhex), { check });
        expect(outputs.map(hex)).toEqual(Output.split(","));
      }
    }
  });

  test.each(["oprf", "voprf"])("matches noble in mode %s, with empty and repeated inputs", async (mode) => {
    const random = Array.from({ length: 12 }, () => randomBytes(randomInt(300)));
    const inputs = ["", ...random, random[3], "", randomBytes(65_535), "caf\u00e9", "cafe\u0301", "🔑"];
    const expected = inputs.map((input) => nobleOprf(known[mode], input, mode));
    for (const check of CHECKS)
      expect((await kms.oprf(mode).evaluate(inputs, { check })).outputs.map(hex)).toEqual(expected);
  });

  test("gives one output whichever servers answer, a stand-in too", async () => {
    const ask = async (client, key) => hex((await client.oprf(key).evaluate(["x"])).outputs[0]);
    const expected = [nobleOprf(known.oprf, "x"), await ask(kms, "hash")];
    for (const prefer of [
      [1, 2],
      [3, 1],
      [2, 3],
    ]) {
      const client = await cluster.connect({ prefer });
      expect([await ask(client, "oprf"), await ask(client, "hash")]).toEqual(expected);
    }
    const client = await cluster.connect({ prefer: [1, 2] });
    await ask(client, "oprf");
    await cluster.server(1).kill();
    try {
      expect(await ask(client, "oprf")).toBe(expected[0]);
      await cluster.server(2).kill();
      await fails(ask(client, "oprf"), "NO_QUORUM");
    } finally {
      await cluster.revive();
      kms = await cluster.connect();
    }
  });

  test("keeps a large batch in order, with and without workers, and reports progress", async () => {
    const inputs = numbered(1300);
    const samples = [0, 511, 512, 1023, 1024, 1299];
    for (const threads of [0, 2]) {
      const seen = [];
      const { outputs } = await (await cluster.connect({ threads }))
        .oprf("oprf")
        .evaluate(new Set(inputs), { onProgress: (progress) => seen.push(progress) });
      expect(samples.map((i) => hex(outputs[i]))).toEqual(
        samples.map((i) => nobleOprf(known.oprf, inputs[i])),
      );
      expect(seen.length).toBeGreaterThan(1);
      expect(seen.every(({ done, total }, i) => total === 1300 && done > (seen[i - 1]?.done ?? 0))).toBe(
        true,
      );
      expect(seen.at(-1).done).toBe(1300);
    }
  });

  test("refuses what is not a list of bytes, and says which input without showing it", async () => {
    const key = kms.oprf("hash");
    await fails(key.evaluate("hunter2"), "INVALID_INPUT", "give a list");
    await fails(key.evaluate(randomBytes(4)), "INVALID_INPUT", "give a list");
    await fails(key.evaluate(["a", 7]), "INVALID_INPUT", "input 1");
    await fails(key.evaluate(["\ud800"]), "INVALID_INPUT", "surrogate");
    await fails(key.evaluate(["a"], { check: "none" }), "INVALID_INPUT");
    const error = await key.evaluate(["a", "secret".repeat(11_000)]).catch((error) => error);
    expect(error).toMatchObject({ code: "LIMIT_EXCEEDED", message: expect.stringContaining("input 1") });
    expect(error.message).not.toContain("secret");
  });
});

describe("BLS", () => {
  test("signs so that noble's verifier accepts", async () => {
    const { publicKey } = await kms.key("tokens");
    const messages = ["", randomBytes(100), ""];
    const signatures = await kms.bls("tokens").sign(messages);
    expect(messages.map((m, i) => nobleVerifies(publicKey, m, signatures[i]))).toEqual([true, true, true]);
    expect(nobleVerifies(publicKey, "another", signatures[0])).toBe(false);
  });

  test("a key to import is never taken as text, nor imported twice at once", async () => {
    for (const secret of ["", "1".padStart(32, "0")])
      await expect(kms.admin.createKey("text", "bls", { secret })).rejects.toMatchObject({
        code: "INVALID_INPUT",
      });

    const secret = new Uint8Array(32).fill(5);
    const ends = await Promise.allSettled(
      ["oprf", "elgamal"].map((kind) => kms.admin.createKey(`twin-${kind}`, kind, { secret })),
    );
    expect(ends.filter(({ status }) => status === "fulfilled").length).toBeLessThan(2);
  });

  test("signs each message of a generator that reuses its buffer", async () => {
    function* messages(buffer = new Uint8Array(1)) {
      for (const byte of [1, 2]) yield buffer.fill(byte);
    }
    const key = kms.bls((await kms.admin.createKey("reused", "bls")).name);
    expect(await key.sign(messages())).toEqual(await key.sign([Uint8Array.of(1), Uint8Array.of(2)]));
  });

  test("gives noble's public key and signatures for an imported key", async () => {
    const key = blsKey();
    const info = await kms.admin.createKey("imported", "bls", { secret: key.secretKey });
    expect(info.publicKey).toBe(hex(key.publicKey));
    expect((await kms.bls("imported").sign(["a", "b"])).map(hex)).toEqual([
      nobleSign(key, "a"),
      nobleSign(key, "b"),
    ]);
  });

  test("verifies one signature offline", async () => {
    const key = blsKey();
    const signature = unhex(nobleSign(key, "a"));
    expect(await verifyBls(key.publicKey, "a", signature)).toBe(true);
    expect(await verifyBls(key.publicKey, "b", signature)).toBe(false);
    expect(await verifyBls(blsKey().publicKey, "a", signature)).toBe(false);
    const identity = (length) => Buffer.concat([Buffer.of(0xc0)], length);
    for (const junk of [signature.subarray(1), Buffer.concat([signature], 49), identity(48), Buffer.of()])
      expect(await verifyBls(key.publicKey, "a", junk)).toBe(false);
    await fails(verifyBls(identity(96), "a", identity(48)), "INVALID_INPUT");
    await fails(verifyBls(key.publicKey, "a", hex(signature)), "INVALID_INPUT", "Uint8Array");
  });

  test("verifies a batch offline, to its last signature", async () => {
    const { publicKey } = await kms.key("tokens");
    const messages = numbered(260);
    const good = await kms.bls("tokens").sign(messages);
    const seen = [];
    const onProgress = (progress) => seen.push(progress);
    expect(await verifyBlsBatch(publicKey, messages, good, { onProgress })).toBe(true);
    expect(seen.at(-1)).toEqual({ done: 260, total: 260 });
    expect(await verifyBlsBatch(publicKey, messages, good.with(259, good[0]))).toBe(false);
    expect(await verifyBlsBatch(publicKey, messages.slice(0, 2), [good[1], good[0]])).toBe(false);
    await fails(verifyBlsBatch(publicKey, messages.slice(0, 256), good), "INVALID_INPUT");
    await fails(verifyBlsBatch("00", [], []), "INVALID_INPUT");
    const signal = AbortSignal.abort();
    await expect(verifyBlsBatch(publicKey, messages, good, { signal })).rejects.toBe(signal.reason);
  });
});

describe("ElGamal", () => {
  test("opens what anyone encrypted offline, empty and repeated values too", async () => {
    const { publicKey } = await kms.key("bids");
    const values = [Buffer.of(), Buffer.from("bid"), Buffer.from("bid"), randomBytes(100_000)];
    const sealed = await Promise.all(values.map((value) => encryptElgamal(publicKey, value)));
    expect(sealed[1]).not.toEqual(sealed[2]);
    const opened = await kms.elgamal("bids").decrypt([...sealed, sealed[1]]);
    expect(opened.map(hex)).toEqual([...values, values[1]].map(hex));
  });

  test("opens what was encrypted to a key before its import", async () => {
    const { secretKey, publicKey } = ristrettoKey();
    const sealed = await encryptElgamal(publicKey, "early");
    await kms.admin.createKey("late", "elgamal", { secret: secretKey });
    expect((await kms.elgamal("late").decrypt([sealed])).map(text)).toEqual(["early"]);
  });

  test("binds associated data, and encrypts with none that decryption would refuse", async () => {
    const bids = kms.elgamal("bids");
    const associatedData = ["row 1", "r".repeat(65_536)];
    const sealed = await Promise.all(
      associatedData.map((data) => bids.encrypt("v", { associatedData: data })),
    );
    expect((await bids.decrypt(sealed, { associatedData })).map(text)).toEqual(["v", "v"]);
    await fails(bids.decrypt(sealed, { associatedData: "row 1" }), "DAMAGED_DATA", "ciphertext 1");
    await fails(bids.decrypt(sealed, { associatedData: ["row 1"] }), "INVALID_INPUT");
    await fails(bids.encrypt("v", { associatedData: "r".repeat(65_537) }), "LIMIT_EXCEEDED");
  });

  test("refuses every changed byte and every truncation, and opens the rest of the batch", async () => {
    const good = await kms.elgamal("bids").encrypt("bid");
    const junk = [
      ...Array.from(good, (byte, i) => good.with(i, byte ^ 1)),
      ...Array.from(good, (_, i) => good.subarray(0, i)),
      Buffer.concat([good], good.length + 1),
      await kms.elgamal("other").encrypt("bid"),
    ];
    const [last, ...outcomes] = (await kms.elgamal("bids").decryptEach([...junk, good])).reverse();
    expect(text(last)).toBe("bid");
    expect(new Set(outcomes.map(({ code }) => code))).toEqual(
      new Set(["DAMAGED_DATA", "UNSUPPORTED_VERSION"]),
    );
  });

  test("spends no quota on a list that is bound to fail", async () => {
    const [bids, reason] = [kms.elgamal("bids"), "doomed"];
    await fails(
      bids.decrypt([await bids.encrypt("bid"), Buffer.of()], { reason }),
      "DAMAGED_DATA",
      "ciphertext 1",
    );
    expect((await kms.audit.query({ key: "bids" })).accesses.map((access) => access.reason)).not.toContain(
      reason,
    );
  });

  test("opens the rest of a batch in which one ciphertext runs past the limit", async () => {
    const good = await kms.elgamal("bids").encrypt("");
    // Well formed as far as the limit. Its length field comes just before the 16-byte tag.
    const long = Buffer.concat([good], MAX_CIPHERTEXT_BYTES + 1);
    long.writeUInt32LE(MAX_CIPHERTEXT_BYTES - (good.length - 16), good.length - 20);
    const [refused, opened] = await kms.elgamal("bids").decryptEach([long, good]);
    expect([refused.code, text(opened)]).toEqual(["DAMAGED_DATA", ""]);
  });
});

describe.each([
  [
    "oprf",
    "hash",
    "oprf",
    (client, values, options) =>
      client
        .oprf("hash")
        .evaluate(values, options)
        .then((r) => r.outputs),
  ],
  ["bls", "tokens", "sign", (client, values, options) => client.bls("tokens").sign(values, options)],
  [
    "elgamal",
    "bids",
    "unwrap",
    async (client, values, options) => {
      const sealed = await client.elgamal("bids").encrypt("bid", { keyVersion: options?.keyVersion });
      return client.elgamal("bids").decrypt(
        values.map(() => sealed),
        options,
      );
    },
  ],
])("a key of kind %s", (_, key, operation, call) => {
  /** A client for a new principal with one rule. It asks servers 1 and 2 first. */
  async function allowed(name, rule) {
    const { secret, publicPart } = await generateIdentity();
    await cluster.setPolicy({ principals: { [name]: publicPart }, rules: [{ principal: name, ...rule }] });
    return cluster.connect({ identity: secret, prefer: [1, 2] });
  }

  test("takes an empty batch", async () => {
    expect(await call(kms, [])).toEqual([]);
  });

  test("can be pinned to a version that exists", async () => {
    expect(await call(kms, ["a"], { keyVersion: 1 })).toEqual(await call(kms, ["a"]));
    await fails(call(kms, ["a"], { keyVersion: 2 }), "UNKNOWN_KEY", "version 2");
  });

  test("stops when aborted, before a call or during it, and then works again", async () => {
    const client = await cluster.connect({ threads: 0 });
    const signal = AbortSignal.abort();
    await expect(call(client, ["a"], { signal })).rejects.toBe(signal.reason);
    const stop = new AbortController();
    const options = { signal: stop.signal, onProgress: () => stop.abort("enough") };
    await expect(call(client, numbered(10_000), options)).rejects.toBe("enough");
    expect(await call(client, ["a"])).toHaveLength(1);
  });

  test("needs a rule for this key and this operation, and logs a denial", async () => {
    const others = ["encrypt", "decrypt", "oprf", "sign", "unwrap"].filter((other) => other !== operation);
    await fails(call(await allowed(`${key}-a`, { key: "other", operations: ["*"] }), ["a"]), "DENIED");
    await fails(call(await allowed(`${key}-b`, { key, operations: others }), ["a"]), "DENIED");
    const { accesses } = await kms.audit.query({ principal: `${key}-b` });
    expect(accesses).toMatchObject([{ key, operation, outcome: "denied", servers: [] }]);
  });

  test("counts m + 1 elements a request, in the quota and in the audit log", async () => {
    const principal = `${key}-metered`;
    const client = await allowed(principal, {
      key,
      operations: [operation],
      quota: { elements: 10, per: "1h" },
    });
    await fails(call(client, numbered(10)), "QUOTA_EXCEEDED", "11 elements");
    await call(client, []);
    expect(await call(client, numbered(9), { reason: "nightly job" })).toHaveLength(9);
    await expect(call(client, ["a"])).rejects.toMatchObject({
      code: "QUOTA_EXCEEDED",
      retryAfterMs: expect.any(Number),
    });
    const { accesses } = await kms.audit.query({ principal });
    expect(accesses.filter(({ servers }) => servers.length >= 2)).toMatchObject([
      { key, operation, outcome: "released", elements: 10, keyVersion: 1, reason: "nightly job" },
    ]);
  });
});

test("an OPRF call reports the key version that it used", async () => {
  expect(await kms.oprf("hash").evaluate([])).toEqual({ outputs: [], keyVersion: 1 });
  expect(await kms.oprf("hash").evaluate(["a"], { keyVersion: 1 })).toMatchObject({ keyVersion: 1 });
});

test("after a rotation, a pinned version gives the old outputs and the default gives new ones", async () => {
  await cluster.carryOut(await kms.admin.keys.draftRotation("voprf"));
  const key = (await cluster.connect()).oprf("voprf");
  const [old, latest] = [await key.evaluate(["a"], { keyVersion: 1 }), await key.evaluate(["a"])];
  expect([old.keyVersion, latest.keyVersion]).toEqual([1, 2]);
  expect(hex(old.outputs[0])).toBe(nobleOprf(known.voprf, "a", "voprf"));
  expect(latest.outputs).not.toEqual(old.outputs);
});
