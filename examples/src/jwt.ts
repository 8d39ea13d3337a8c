// HS256 tokens whose secret is on no machine of yours. Whoever still has the secret, such as a partner,
// verifies them with any JWT library, and you can verify theirs.
//
//   npx keymoot key import jwt --kind hmac --hex-file secret.hex
//   node examples/dist/jwt.js sign alice > token
//   node examples/dist/jwt.js verify < token
//
// Signing takes the right `mac`, and verifying `mac-verify`, which is not enough to make a token. The
// exit status is 0 for a good token, 1 for a bad one, and 2 if there is no answer.

import { text } from "node:stream/consumers";
import type { MacKey } from "@keymoot/sdk";
import { runProgram } from "./program/index.ts";

const LIFETIME_SECONDS = 3600;
/** With the signature's 43 characters, and within the 4,096 bytes that a message may have. */
const TOKEN = /^(?=.{0,4140}$)(([\w-]+)\.([\w-]+))\.([\w-]{43})$/;

type Claims = Record<string, unknown>;

const encode = (value: Claims): string => Buffer.from(JSON.stringify(value)).toString("base64url");
const decode = (part: string): Claims => JSON.parse(Buffer.from(part, "base64url").toString());
const now = (): number => Math.floor(Date.now() / 1000);

async function sign(key: MacKey, claims: Claims): Promise<string> {
  const signed = `${encode({ alg: "HS256", typ: "JWT" })}.${encode(claims)}`;
  return `${signed}.${Buffer.from(await key.sign(signed)).toString("base64url")}`;
}

/** The claims of a token that is genuine and in date. Nothing in it is read before its tag has been checked. */
async function verify(key: MacKey, token: string): Promise<Claims | undefined> {
  const [, signed, header = "", payload = "", tag = ""] = TOKEN.exec(token) ?? [];
  if (!signed || !(await key.verify(signed, Buffer.from(tag, "base64url")))) return undefined;
  const claims = decode(payload);
  const isInDate = Number(claims.nbf ?? 0) <= now() && now() < Number(claims.exp);
  return decode(header).alg === "HS256" && isInDate ? claims : undefined;
}

await runProgram(async (kms) => {
  const [action, subject, ...extra] = process.argv.slice(2);
  if (action !== (subject ? "sign" : "verify") || extra.length > 0)
    throw new Error("usage: jwt sign SUBJECT | verify, with the token on stdin");
  const key = kms.hmac("jwt");
  if (subject) {
    console.log(await sign(key, { sub: subject, iat: now(), exp: now() + LIFETIME_SECONDS }));
    return true;
  }
  const claims = await verify(key, (await text(process.stdin)).trim());
  console.log(claims ? JSON.stringify(claims) : "bad token");
  return claims !== undefined;
});
