// Private screening, the curator's side: turns a file of breached passwords, one a line, into a list
// that can be published. Without the key servers, nobody can test a single guess against it.
//
//   npx keymoot key create breaches --kind oprf
//   node examples/dist/screening-build.js --key breaches passwords.txt breaches.list
//
// With --sha1, each line is a password's SHA-1 hash in hexadecimal, perhaps followed by ":COUNT".
// The input is streamed. The tags take 8 bytes an entry on disk, and twice that in memory.

import { createReadStream } from "node:fs";
import { access, constants, realpath } from "node:fs/promises";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { runProgram } from "./program/index.ts";
import { batchesOf, type Entry } from "./screening/entries.ts";
import { tagOf, writeList } from "./screening/list.ts";

await runProgram(async (kms) => {
  const { values, positionals } = parseArgs({
    options: { key: { type: "string" }, sha1: { type: "boolean" } },
    allowPositionals: true,
  });
  const [{ key, sha1 = false }, [source, target]] = [values, positionals];
  if (!key || !source || !target || positionals.length > 2)
    throw new Error("usage: screening-build --key NAME [--sha1] ENTRIES LIST");
  if ((await realpath(source)) === (await realpath(target).catch(() => undefined)))
    throw new Error(`the list would replace ${source}`);
  await access(dirname(target), constants.W_OK);

  // Every entry is under one version, even if the key is rotated meanwhile.
  const { version: keyVersion, fingerprint } = await kms.key(key);
  const runs: BigUint64Array[] = [];
  let total = 0;
  for await (const entries of batchesOf(createReadStream(source))) {
    const inputs = entries.map((entry) => inputOf(entry, sha1));
    const { outputs } = await kms
      .oprf(key)
      .evaluate(inputs, { keyVersion, reason: "building a screening list" });
    runs.push(BigUint64Array.from(outputs, tagOf));
    total += outputs.length;
    if (process.stderr.isTTY) process.stderr.write(`${total} entries\r`);
  }

  const tags = new BigUint64Array(total);
  for (const run of runs) {
    total -= run.length;
    tags.set(run, total);
  }
  const count = await writeList(target, { version: 1, key, keyVersion, fingerprint, sha1 }, tags);
  console.log(`wrote ${target}: ${count} distinct entries`);
  return true;
});

function inputOf({ line, bytes }: Entry, sha1: boolean): Buffer {
  if (bytes.length > 65_535) throw new Error(`line ${line} is too long to be an entry`);
  if (!sha1) return bytes;
  const digits = /^([\da-f]{40})(:\d+)?$/i.exec(bytes.toString("latin1"))?.[1];
  if (!digits) throw new Error(`line ${line} is not a SHA-1 hash`);
  return Buffer.from(digits, "hex");
}
