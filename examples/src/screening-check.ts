// Private screening, the user's side: says which lines of stdin are on a list from screening-build.
//
//   node examples/dist/screening-check.js breaches.list < candidates.txt
//
// The servers learn how many candidates there are, but not what they are, nor whether any matched.
// The user learns of the list only its size and these answers, as many as a quota allows.
// The exit status is 0 if none is listed, 1 if any is, and 2 if there is no answer.

import { createHash } from "node:crypto";
import { runProgram } from "./program/index.ts";
import { batchesOf } from "./screening/entries.ts";
import { List, tagOf } from "./screening/list.ts";

await runProgram(async (kms) => {
  const [path, ...extra] = process.argv.slice(2);
  if (!path || extra.length > 0) throw new Error("usage: screening-check LIST < CANDIDATES");
  const list = await List.open(path);
  try {
    const { key, keyVersion, fingerprint, sha1 } = list.header;
    // Under any other key, every candidate would look clear.
    if ((await kms.key(key, { version: keyVersion })).fingerprint !== fingerprint)
      throw new Error(`${path} was built with another key than this cluster's ${key}`);

    let [checked, listed] = [0, 0];
    for await (const entries of batchesOf(process.stdin)) {
      const inputs = entries.map(({ bytes }) => (sha1 ? createHash("sha1").update(bytes).digest() : bytes));
      const { outputs } = await kms.oprf(key).evaluate(inputs, { keyVersion });
      for (const [i, output] of outputs.entries()) {
        if (!(await list.has(tagOf(output)))) continue;
        console.log(`line ${entries[i]?.line} is listed`);
        listed++;
      }
      checked += entries.length;
    }
    console.log(`${listed} of ${checked} listed`);
    return listed === 0;
  } finally {
    await list.close();
  }
});
