// Password hardening: a stolen password table is useless without the key servers.
//
//   npx keymoot key create passwords --kind oprf
//   node examples/dist/password-hardening.js enrol alice < password.txt > alice.json
//   node examples/dist/password-hardening.js verify alice alice.json < password.txt
//
// The exit status is 0 for the right password, 1 for a wrong one, and 2 if there is no answer: an
// outage or a spent quota must never count as a wrong password. A login costs 2 elements of quota.
//
// What a quota on the application's identity stops: guessing in bulk. A thief with the table alone
// can test nothing. One with the identity too must ask the servers for each guess at each user, in
// the audit log, and gets at most (n - t + 1) times the quota in a period.
//
// What it does not stop:
// - Guessing at one account. The servers cannot tell users or guesses apart, so all of the quota can
//   go on one weak password. Limit attempts for each account in the application.
// - Using the quota up, which locks everyone out until the period ends.
// - An intruder in the running application, who sees passwords as they arrive.
// - A thief with t servers' shares. Then only the salt and scrypt are left, as in an ordinary table.

import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import type { Keymoot } from "@keymoot/sdk";
import * as v from "valibot";
import { runProgram } from "./program/index.ts";

const KEY = "passwords";

const hex = (bytes: number) => v.pipe(v.string(), v.hexadecimal(), v.length(2 * bytes));
/** What the application stores for a user. The cost is stored too, so that it can rise for new rows. */
const ROW = v.object({
  salt: hex(16),
  cost: v.object({ N: v.number(), r: v.number(), p: v.number() }),
  keyVersion: v.number(),
  verifier: hex(32),
});
type Row = v.InferOutput<typeof ROW>;

function enrol(kms: Keymoot, user: string, password: string): Promise<Row> {
  return harden(kms, user, password, {
    salt: randomBytes(16).toString("hex"),
    cost: { N: 2 ** 17, r: 8, p: 1 },
  });
}

async function verify(kms: Keymoot, user: string, password: string, row: Row): Promise<boolean> {
  const { verifier } = await harden(kms, user, password, row);
  return timingSafeEqual(Buffer.from(verifier, "hex"), Buffer.from(row.verifier, "hex"));
}

/** The OPRF comes first, so that a thief cannot do the slow hashing ahead of getting the key. */
async function harden(
  kms: Keymoot,
  user: string,
  password: string,
  { salt, cost, keyVersion: pinned }: Pick<Row, "salt" | "cost"> & { keyVersion?: number },
): Promise<Row> {
  // The salt makes an evaluation good for one row only, and the name keeps a row from being moved.
  // Keyboards differ in how they compose accents, and the SDK does not normalise.
  const input = JSON.stringify([salt, user, password.normalize("NFC")]);
  const { outputs, keyVersion } = await kms.oprf(KEY).evaluate([input], { keyVersion: pinned });
  const verifier = await new Promise<Buffer>((resolve, reject) =>
    scrypt(Buffer.concat(outputs), salt, 32, { ...cost, maxmem: 2 ** 30 }, (error, key) =>
      error ? reject(error) : resolve(key),
    ),
  );
  return { salt, cost, keyVersion, verifier: verifier.toString("hex") };
}

await runProgram(async (kms) => {
  const [action, user, file, ...extra] = process.argv.slice(2);
  if (!user || action !== (file ? "verify" : "enrol") || extra.length > 0)
    throw new Error("usage: password-hardening enrol USER | verify USER ROW, with the password on stdin");
  const password = (await text(process.stdin)).replace(/\r?\n$/, "");
  if (!file) {
    if (password === "") throw new Error("the password is empty");
    console.log(JSON.stringify(await enrol(kms, user, password)));
    return true;
  }
  const isRight = await verify(kms, user, password, v.parse(ROW, JSON.parse(await readFile(file, "utf8"))));
  console.log(isRight ? "right password" : "wrong password");
  return isRight;
});
