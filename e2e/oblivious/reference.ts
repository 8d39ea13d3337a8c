// Keys that the tests know whole, and what @noble/curves computes with them.

import { bls12_381 } from "@noble/curves/bls12-381.js";
import { ristretto255_oprf } from "@noble/curves/ed25519.js";

export const hex = (bytes) => Buffer.from(bytes).toString("hex");
export const unhex = (text) => Buffer.from(text, "hex");
export const text = (bytes) => Buffer.from(bytes).toString();
export const numbered = (count) => Array.from({ length: count }, (_, i) => `value ${i}`);

export const ristrettoKey = () => ristretto255_oprf.oprf.generateKeyPair();

export function blsKey() {
  const { secretKey, publicKey } = bls12_381.shortSignatures.keygen();
  return { secretKey, publicKey: publicKey.toBytes() };
}

export function nobleOprf({ secretKey }, input, mode = "oprf") {
  return hex(ristretto255_oprf[mode].evaluate(secretKey, Buffer.from(input)));
}

const toPoint = (message) =>
  bls12_381.shortSignatures.hash(Buffer.from(message), "BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_");

export function nobleSign({ secretKey }, message) {
  return hex(bls12_381.shortSignatures.sign(toPoint(message), secretKey).toBytes());
}

export function nobleVerifies(publicKey, message, signature) {
  return bls12_381.shortSignatures.verify(signature, toPoint(message), unhex(publicKey));
}
