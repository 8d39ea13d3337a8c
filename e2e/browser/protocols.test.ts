// Every client-side protocol, in a page under a strict Content Security Policy.

import * as sdk from "@keymoot/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { noChromium } from "../harness/chromium.ts";
import { TestCluster } from "../harness/cluster.ts";
import { openSdkPage, PAGE_ORIGINS, type SdkPage } from "../harness/sdk-page.ts";

const ROWS = ["zero", "one", "two", "three", "four"];

const records = (scheme, kind = "records") => ({
  name: scheme,
  kind,
  input: { scheme, rows: ROWS },
  make: ({ kms, key }, { scheme, rows }) =>
    kms.records(key).encrypt(rows, { scheme, time: (_, i) => 1000 * i }),
  use: async ({ kms, key }, file) => {
    const read = [];
    for await (const record of kms.records(key).decrypt(file, { from: 1000, to: 3000 }))
      read.push(new TextDecoder().decode(record));
    return read;
  },
  expected: ["one", "two"],
});

const oprf = (check) => ({
  name: `OPRF with ${check}`,
  kind: "oprf",
  input: { check, inputs: ["a", "b"] },
  make: async ({ kms, key }, { check, inputs }) => ({
    check,
    ...(await kms.oprf(key).evaluate(inputs, { check })),
  }),
  use: async ({ kms, key }, { check, outputs }) => {
    const again = await kms.oprf(key).evaluate(["b", "c", "a"], { check });
    return again.outputs.map((output) => outputs.map(String).indexOf(String(output)));
  },
  expected: [1, -1, 0],
});

const mac = (kind) => ({
  name: `a tag under a key of kind ${kind}`,
  kind,
  input: kind,
  make: async ({ kms, key }, kind) => ({ kind, tag: await kms[kind](key).sign("one") }),
  use: ({ kms, key }, { kind, tag }) => kms[kind](key).verifyMany(["one", "two"], [tag, tag]),
  expected: [true, false],
});

/**
 * `make` turns `input` into something, and `use` turns that into `expected`. Each runs once in the page
 * and once in Node, with the other on the opposite side, so neither may use the scope around it.
 */
const PROTOCOLS = [
  records("keytree"),
  records("hise"),
  records("atse", "atse"),
  {
    name: "atse rows",
    kind: "atse",
    input: ROWS,
    make: async ({ kms, key }, rows) => {
      const [records, taken] = [kms.records(key), []];
      for await (const row of records.extractRows(await records.encrypt(rows))) taken.push(row);
      return taken;
    },
    use: async ({ kms, key }, rows) =>
      (await kms.records(key).decryptRows([rows[3], rows[1]])).map(({ data }) =>
        new TextDecoder().decode(data),
      ),
    expected: ["three", "one"],
  },
  {
    name: "a table, by left, right and whole keys",
    kind: "atse",
    input: ROWS,
    make: async ({ kms, key }, rows) => {
      const table = kms.ftkd(key).table("sheet");
      return table.encrypt(await table.columnKey("word"), rows, rows);
    },
    use: async ({ kms, key }, cells) => {
      const table = kms.ftkd(key).table("sheet");
      return [
        ...(await table.decrypt(await table.rowKey("one"), ["word"], [cells[1]])),
        ...(await table.decryptCells([["two", "word"]], [cells[2]])),
      ].map((cell) => new TextDecoder().decode(cell));
    },
    expected: ["one", "two"],
  },
  {
    name: "identity-based encryption",
    kind: "atse",
    input: ROWS,
    make: ({ kms, key }, messages) => kms.ftkd(key).encryptTo("admin", messages),
    use: async ({ kms, key }, inbox) =>
      (await kms.ftkd(key).decryptInbox(inbox)).map((message) => new TextDecoder().decode(message)),
    expected: ROWS,
  },
  {
    name: "DiSE",
    kind: "secrets",
    input: ROWS,
    make: ({ kms, key }, values) => kms.secrets(key).wrapMany(values, { associatedData: "here" }),
    use: async ({ kms, key }, wrapped) =>
      (await kms.secrets(key).unwrapMany(wrapped, { associatedData: "here" })).map((value) =>
        new TextDecoder().decode(value),
      ),
    expected: ROWS,
  },
  oprf("umsep"),
  oprf("msep"),
  mac("aes"),
  mac("hmac"),
  mac("kmac"),
  {
    name: "blind BLS",
    kind: "bls",
    input: ROWS,
    make: async ({ kms, key }, messages) => ({ messages, signatures: await kms.bls(key).sign(messages) }),
    use: async ({ sdk, kms, key }, { messages, signatures }) => {
      const { publicKey } = await kms.key(key);
      return [
        await sdk.verifyBlsBatch(publicKey, messages, signatures),
        await sdk.verifyBls(publicKey, messages[0], signatures[0]),
        await sdk.verifyBls(publicKey, messages[0], signatures[1]),
      ];
    },
    expected: [true, true, false],
  },
  {
    name: "ElGamal",
    kind: "elgamal",
    input: ROWS,
    make: ({ kms, key }, rows) => Promise.all(rows.map((row) => kms.elgamal(key).encrypt(row))),
    use: async ({ kms, key }, sealed) =>
      (await kms.elgamal(key).decrypt(sealed)).map((row) => new TextDecoder().decode(row)),
    expected: ROWS,
  },
  {
    name: "Gladius, whole and streamed",
    kind: "gladius",
    input: ROWS,
    make: async ({ sdk, kms, key }, rows) => {
      const publicKey = await sdk.importGladiusKey((await kms.gladius(key).publicKey()).export());
      const stream = new Blob(rows).stream().pipeThrough(publicKey.encryptStream({ owner: "ada" }));
      return [await publicKey.encrypt(rows[0]), new Uint8Array(await new Response(stream).arrayBuffer())];
    },
    use: async ({ kms, key }, [whole, streamed]) => {
      const read = await kms.gladius(key).decrypt([whole]);
      for await (const piece of kms.gladius(key).decryptStream(new Blob([streamed]), { owner: "ada" }))
        read.push(piece);
      return read.map((bytes) => new TextDecoder().decode(bytes));
    },
    expected: ["zero", ROWS.join("")],
  },
];

describe.skipIf(noChromium)("in a browser", () => {
  let cluster: TestCluster;
  let tab: SdkPage;

  beforeAll(async () => {
    const keys = Object.fromEntries(PROTOCOLS.map(({ kind }) => [kind, kind]));
    [cluster, tab] = await Promise.all([TestCluster.start({ keys }), openSdkPage()]);
    await cluster.setPolicy({ origins: PAGE_ORIGINS });
    const login = { cluster: cluster.description, identity: cluster.admins[0].secret };
    await tab.evaluate(async (sdk, login) => {
      globalThis.side = { sdk, kms: await sdk.connect(login) };
    }, login);
  });
  afterAll(() => Promise.all([tab?.close(), cluster?.stop()]));

  test.each(PROTOCOLS)("$name agrees with Node both ways", async ({ kind, input, make, use, expected }) => {
    const inNode = (step, value) => step({ sdk, kms: cluster.admin, key: kind }, value);
    const inPage = async (step, value) => {
      const holder = await tab.page.evaluateHandle(`({ step: ${step} })`);
      return holder.evaluate(
        ({ step }, [key, value]) => step({ ...globalThis.side, key }, value),
        [kind, value],
      );
    };

    expect(await inNode(use, await inPage(make, input))).toEqual(expected);
    expect(await inPage(use, await inNode(make, input))).toEqual(expected);
    expect(tab.page.workers()).not.toEqual([]);
    expect(tab.complaints).toEqual([]);
  });
});
