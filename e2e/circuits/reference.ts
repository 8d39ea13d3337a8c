// What the standard algorithms give, from libraries that share no code with Keymoot.

import { createCipheriv, createHmac } from "node:crypto";
import { kmac128 } from "@noble/hashes/sha3-addons.js";

export const hex = (bytes) => Buffer.from(bytes).toString("hex");
export const unhex = (text) => Buffer.from(text, "hex");

export function aes(mode, key, iv, data) {
  return createCipheriv(`aes-${8 * key.length}-${mode}`, key, iv)
    .setAutoPadding(false)
    .update(data);
}

export const hmac = (key, message) => createHmac("sha256", key).update(message).digest();

export const kmac = (key, message, customization = "", dkLen = 32) =>
  kmac128(key, Buffer.from(message), { personalization: Buffer.from(customization), dkLen });

/** Node has no CMAC, but it is the last block of CBC once a subkey is in the message's. */
export function cmac(key, message) {
  const double = (x) => BigInt.asUintN(128, x << 1n) ^ ((x >> 127n) * 0x87n);
  const k1 = double(BigInt(`0x${hex(aes("ecb", key, null, Buffer.alloc(16)))}`));
  const isComplete = message.length > 0 && message.length % 16 === 0;
  const padding = isComplete ? [] : [0x80, ...Buffer.alloc(15 - (message.length % 16))];
  const blocks = Buffer.from([...Buffer.from(message), ...padding]);
  const last = BigInt(`0x${hex(blocks.subarray(-16))}`) ^ (isComplete ? k1 : double(k1));
  blocks.write(last.toString(16).padStart(32, "0"), blocks.length - 16, "hex");
  return aes("cbc", key, Buffer.alloc(16), blocks).subarray(-16);
}
