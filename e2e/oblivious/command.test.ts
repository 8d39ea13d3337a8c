import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TestCluster } from "../harness/cluster.ts";
import { noShared, sharedPath } from "../harness/shared.ts";
import { blsKey, hex, nobleOprf, nobleSign, ristrettoKey } from "./reference.ts";

const known = { oprf: ristrettoKey(), bls: blsKey() };
const lines = (values) => values.map((value) => `${value}\n`).join("");
const refusal = (status, words) => ({ status, stdout: "", stderr: expect.stringContaining(words) });
const OFFLINE = { KEYMOOT_CLUSTER: "absent", KEYMOOT_IDENTITY: "absent" };
let cluster: TestCluster;

/** No argument holds a space. */
const run = (line, input, env) => cluster.keymoot(line.split(" "), { input, env });

describe("with one administrator", () => {
  beforeAll(async () => {
    cluster = await TestCluster.start({ keys: { bids: "elgamal" } });
    for (const [kind, { secretKey }] of Object.entries(known))
      await cluster.admin.admin.createKey(kind, kind, { secret: secretKey });
    return () => cluster.stop();
  });

  test.skipIf(noShared).each([0, 1])("an imported key gives RFC 9497's vectors in mode %i", async (mode) => {
    const { skSm, vectors } = JSON.parse(
      readFileSync(sharedPath("vectors/rfc9497-allVectors.json"), "utf8"),
    ).find((suite) => suite.identifier === "ristretto255-SHA512" && suite.mode === mode);
    cluster.write("rfc.hex", `\ufeff${skSm.toUpperCase()}\r\n`);
    const option = mode === 0 ? "" : " --mode 1";
    expect((await run(`key import rfc${mode} --kind oprf --hex-file rfc.hex${option}`)).status).toBe(0);
    const column = (name) => lines(vectors.flatMap((vector) => vector[name].split(",")));
    expect((await run(`oprf --key rfc${mode} --hex`, column("Input"))).stdout).toBe(column("Output"));
  });

  test("lines give the same outputs however the file was saved", async () => {
    const values = ["pässword", "", " spaces ", "pässword"];
    const expected = lines(values.map((value) => nobleOprf(known.oprf, value)));
    for (const saved of [lines(values), `\ufeff${values.join("\r\n")}\r\n`, values.join("\n")]) {
      cluster.write("values.txt", saved);
      expect(await run("oprf values.txt --key oprf")).toMatchObject({
        status: 0,
        stdout: expected,
        stderr: "",
      });
    }
    const piped = await run("oprf --key oprf --check msep --key-version 1", `\ufeff${values.join("\r")}`);
    expect(piped.stdout).toBe(expected);
  });

  test("no lines give no outputs, and bytes that are not UTF-8 are kept", async () => {
    expect(await run("oprf --key oprf", "\ufeff")).toMatchObject({ status: 0, stdout: "" });
    const latin1 = Buffer.from("pässword", "latin1");
    expect((await run("oprf --key oprf", latin1)).stdout).toBe(lines([nobleOprf(known.oprf, latin1)]));
  });

  test.each([
    ["UTF-16", "oprf --key oprf", Buffer.from("\ufeffa\r\n", "utf16le"), "UTF-16"],
    ["a line that is not hexadecimal", "oprf --key oprf --hex", "00\nabc\n", "line 2"],
    ["a line that is too long", "oprf --key oprf", `a\n${"b".repeat(65_536)}\n`, "line 2"],
    ["a version that does not exist", "sign --key bls --key-version 2", "a\n", "version 2"],
    ["a key of another kind, with no input", "oprf --key bls", "", "of kind bls"],
    ["a key that does not sign", "sign --key bids", "a\n", "of kind elgamal"],
    ["a key that does not unwrap", "unwrap --key oprf", "a", "of kind oprf"],
  ])("%s is refused, and leaves no output file", async (_, line, input, words) => {
    expect(await run(`${line} -o refused`, input)).toMatchObject(refusal(2, words));
    expect(existsSync(cluster.path("refused"))).toBe(false);
  });

  test("sign gives noble's signatures, which verify offline", async () => {
    await run("sign --key bls -o signatures", "\ufeffa\r\n\r\nb");
    expect(readFileSync(cluster.path("signatures"), "utf8")).toBe(
      lines(["a", "", "b"].map((message) => nobleSign(known.bls, message))),
    );
    const verify = (files, input) =>
      run(`verify-signatures ${files} --public-key ${hex(known.bls.publicKey)}`, input, OFFLINE);
    expect(await verify("signatures", "a\n\nb\n")).toMatchObject({
      status: 0,
      stdout: "verified 3 signatures\n",
    });
    expect(await verify("signatures", "a\n\nc\n")).toMatchObject(refusal(5, "line 3"));
    expect(await verify("signatures", "a\n")).toMatchObject(refusal(2, "3 signatures for 1 line"));
    expect(await verify("-", "")).toMatchObject(refusal(2, "stdin"));
  });

  test("a value wrapped offline unwraps with the same associated data only", async () => {
    const value = randomBytes(1000);
    const { publicKey } = JSON.parse((await run("key show bids --json")).stdout);
    const { bytes } = await run(`wrap --public-key ${publicKey} --associated-data lot-7`, value, OFFLINE);
    expect((await run("unwrap --key bids --associated-data lot-7", bytes)).bytes).toEqual(value);
    expect(await run("unwrap --key bids", bytes)).toMatchObject(refusal(5, "associated data"));
  });

  test("a key is imported from stdin, and never a second time under any name or kind", async () => {
    const { secretKey, publicKey } = ristrettoKey();
    const importAs = (what) => run(`key import ${what} --hex-file - --json`, `0x${hex(secretKey)}\n`);
    expect(JSON.parse((await importAs("first --kind oprf")).stdout).publicKey).toBe(hex(publicKey));
    expect(await importAs("second --kind elgamal")).toMatchObject(refusal(1, "already, as first"));
    for (const [name, mode] of [["first"], ["second"], ["second", "voprf"]]) {
      const again = cluster.admin.admin.createKey(name, "oprf", { secret: secretKey, mode });
      await expect(again).rejects.toMatchObject({ code: "CONFLICT" });
    }
  });

  test("what is not a key is not imported", async () => {
    const { admin } = cluster.admin;
    for (const [kind, secret] of [
      ["oprf", Buffer.alloc(32)],
      ["elgamal", Buffer.alloc(32, 0xff)],
      ["bls", Buffer.alloc(32, 0xff)],
      ["bls", Buffer.alloc(31, 1)],
      ["records", Buffer.alloc(32, 1)],
    ])
      await expect(admin.createKey("bad", kind, { secret })).rejects.toMatchObject({ code: "INVALID_INPUT" });
    await expect(cluster.admin.key("bad")).rejects.toMatchObject({ code: "UNKNOWN_KEY" });
  });

  test("a key in the wrong place is not repeated in the error", async () => {
    const key = hex(ristrettoKey().secretKey);
    for (const file of [`${key}\r`, cluster.write("labelled.hex", `sk = ${key}`)]) {
      const { status, stderr } = await cluster.keymoot([
        "key",
        "import",
        "k",
        "--kind",
        "oprf",
        "--hex-file",
        file,
      ]);
      expect([status, stderr.includes(key)]).toEqual([2, false]);
    }
  });
});

describe("with two of three administrators", () => {
  beforeAll(async () => {
    cluster = await TestCluster.start({ administrators: [2, 3], keys: {} });
  });
  afterAll(() => cluster.stop());

  test("an import takes two signatures, and the very key that they signed for", async () => {
    const secret = hex(known.oprf.secretKey);
    cluster.write("right.hex", secret);
    cluster.write("wrong.hex", hex(ristrettoKey().secretKey));
    expect((await run("key import k --kind oprf --hex-file right.hex --order order.json")).status).toBe(0);
    expect(readFileSync(cluster.path("order.json"), "utf8")).not.toContain(secret);
    expect((await run("order apply order.json --hex-file right.hex")).status).toBe(3);

    const signed = await run("order sign order.json --identity admin3.identity");
    expect(signed.stdout).toContain(hex(known.oprf.publicKey));
    expect(await run("order apply order.json")).toMatchObject(refusal(2, "give that key"));
    expect(await run("order apply order.json --hex-file wrong.hex")).toMatchObject(
      refusal(2, "does not import this key"),
    );
    expect((await run("order apply order.json --hex-file right.hex")).status).toBe(0);

    expect((await cluster.admin.oprf("k").evaluate(["a"])).outputs.map(hex)).toEqual([
      nobleOprf(known.oprf, "a"),
    ]);
    const { accesses } = await cluster.admin.audit.query({ key: "k" });
    expect(accesses[0]).toMatchObject({
      principal: "admin+admin3",
      note: expect.stringContaining("imported"),
    });
    for (const server of cluster.servers) expect(server.log).not.toContain(secret);
  });
});
