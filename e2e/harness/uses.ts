// For each kind of key: uses it once, and returns a check that a client still gets the same from it.

import { expect } from "vitest";
import { texts } from "./cluster.ts";

const text = (bytes) => Buffer.from(bytes).toString();

async function file(kms, name) {
  const bytes = await kms.records(name).encrypt(["a"]);
  return async (later) => expect(await texts(later.records(name).decrypt(bytes))).toEqual(["a"]);
}

function repeatable(use) {
  return async (kms, name) => {
    const options = { keyVersion: (await kms.key(name)).version };
    const first = await use(kms, name, options);
    return async (later) => expect(await use(later, name, options)).toEqual(first);
  };
}

export const USES = {
  records: file,
  atse: file,
  oprf: repeatable((kms, name, options) => kms.oprf(name).evaluate(["a"], options)),
  bls: repeatable((kms, name, options) => kms.bls(name).sign(["a"], options)),
  aes: repeatable((kms, name, options) => kms.aes(name).sign("a", options)),
  hmac: repeatable((kms, name, options) => kms.hmac(name).sign("a", options)),
  kmac: repeatable((kms, name, options) => kms.kmac(name).sign("a", options)),
  async elgamal(kms, name) {
    const ciphertext = await kms.elgamal(name).encrypt("a");
    return async (later) =>
      expect((await later.elgamal(name).decrypt([ciphertext])).map(text)).toEqual(["a"]);
  },
  async secrets(kms, name) {
    const wrapped = await kms.secrets(name).wrap("a");
    return async (later) => expect(text(await later.secrets(name).unwrap(wrapped))).toBe("a");
  },
};
