// With imported keys, every quorum computes the standard algorithms.

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TestCluster } from "../harness/cluster.ts";
import { noShared, sharedPath } from "../harness/shared.ts";
import { noSlow } from "../harness/slow.ts";
import { aes, cmac, hex, hmac, kmac, unhex } from "./reference.ts";

const vectors = (name) =>
  noShared ? [] : JSON.parse(readFileSync(sharedPath(`vectors/${name}.json`), "utf8"));
const AES_VECTORS = vectors("fips197-sp800-38a-aes");
const KMAC_SAMPLES = vectors("nist-kmac128-samples");
const SECRETS = { ctr: randomBytes(32), cmac: randomBytes(16), hmac: randomBytes(70), kmac: randomBytes(20) };

const SHAPES = [
  {
    threshold: 2,
    servers: 3,
    quorums: [
      [1, 2],
      [1, 3],
      [2, 3],
    ],
    skip: false,
  },
  { threshold: 3, servers: 5, quorums: [[2, 4, 5]], skip: noSlow },
];

for (const { threshold, servers, quorums, skip } of SHAPES) {
  describe.skipIf(skip)(`${threshold}-of-${servers}`, () => {
    let cluster: TestCluster;
    const nameOf = ({ key, customization = "" }) =>
      `k${key.length}-${key.slice(0, 8)}-${customization.length}`;

    beforeAll(async () => {
      cluster = await TestCluster.start({ threshold, servers, keys: {} });
      const keys = new Map([
        ...AES_VECTORS.map((vector) => [
          nameOf(vector),
          ["aes", { secret: unhex(vector.key), mode: "blocks" }],
        ]),
        ...KMAC_SAMPLES.map((sample) => [
          nameOf(sample),
          ["kmac", { secret: unhex(sample.key), customization: sample.customization }],
        ]),
        ["ctr", ["aes", { secret: SECRETS.ctr, mode: "ctr" }]],
        ["cmac", ["aes", { secret: SECRETS.cmac }]],
        ["hmac", ["hmac", { secret: SECRETS.hmac }]],
        ["kmac", ["kmac", { secret: SECRETS.kmac, customization: "café" }]],
      ]);
      for (const [name, [kind, options]] of keys) await cluster.admin.admin.createKey(name, kind, options);
    });
    afterAll(() => cluster.stop());

    describe.each(quorums.map((quorum) => ({ quorum })))("servers $quorum", ({ quorum }) => {
      let kms: TestCluster["admin"];
      beforeAll(async () => {
        await Promise.all(
          cluster.servers.map((server) => (quorum.includes(server.id) ? server.revive() : server.kill())),
        );
        kms = await cluster.connect({ prefer: quorum });
      });

      test.skipIf(noShared)("give the vectors of FIPS 197 and SP 800-38A, both ways", async () => {
        expect(AES_VECTORS).toHaveLength(27);
        for (const name of new Set(AES_VECTORS.map(nameOf))) {
          const some = AES_VECTORS.filter((vector) => nameOf(vector) === name);
          // A CBC vector is one block, which goes into the cipher XORed with its `iv`.
          const blocks = Buffer.concat(
            some.map(({ plaintext, iv }) => unhex(plaintext).map((byte, i) => byte ^ (unhex(iv)[i] ?? 0))),
          );
          const ciphertext = some.map((vector) => vector.ciphertext).join("");
          expect(hex(await kms.aes(name).encryptBlocks(blocks))).toBe(ciphertext);
          expect(hex(await kms.aes(name).decryptBlocks(unhex(ciphertext)))).toBe(hex(blocks));
        }
      });

      test.skipIf(noShared)("give NIST's KMAC samples", async () => {
        expect(KMAC_SAMPLES).toHaveLength(3);
        for (const sample of KMAC_SAMPLES) {
          const tag = await kms
            .kmac(nameOf(sample))
            .sign(unhex(sample.data), { length: sample.outputBits / 8 });
          expect(hex(tag)).toBe(sample.output);
        }
      });

      test("agree with node:crypto on CTR, across the counter's wrap", async () => {
        const [counter, data] = [Buffer.alloc(16, 0xff), randomBytes(37)];
        expect(hex(await kms.aes("ctr").ctr(data, { counter }))).toBe(
          hex(aes("ctr", SECRETS.ctr, counter, data)),
        );
      });

      test.each([
        ["cmac", "aes", [0, 16, 41], {}, (message) => cmac(SECRETS.cmac, message)],
        ["hmac", "hmac", [0, 56], {}, (message) => hmac(SECRETS.hmac, message)],
        ["kmac", "kmac", [165], { length: 24 }, (message) => kmac(SECRETS.kmac, message, "café", 24)],
      ])("agree on %s, and tell right tags from wrong", async (name, kind, lengths, options, expected) => {
        const [key, messages] = [kms[kind](name), lengths.map((length) => randomBytes(length))];
        expect((await key.signMany(messages, options)).map(hex)).toEqual(messages.map(expected).map(hex));
        expect(await key.verifyMany(["a", "b"], [expected("a"), expected("a")], options)).toEqual([
          true,
          false,
        ]);
      });
    });
  });
}
