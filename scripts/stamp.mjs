// Skipping a step whose inputs have not changed.

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./run.mjs";

/**
 * Runs `step` unless it last succeeded on the same inputs and its outputs are still there. Paths are
 * relative to the root of the clone.
 *
 * @param {object} rule
 * @param {string} rule.stamp The file that remembers the inputs' digest.
 * @param {string[]} rule.inputs Files and folders.
 * @param {string[]} [rule.outputs]
 * @param {string} [rule.toolchain] The version of whatever else shapes the outputs.
 * @param {() => Promise<unknown>} step
 */
export async function whenChanged({ stamp, inputs, outputs = [], toolchain = "" }, step) {
  const hash = createHash("sha256").update(toolchain);
  for (const file of inputs.flatMap(filesUnder)) {
    const content = readFileSync(join(root, file));
    hash.update(`\0${file}\0${content.length}\0`).update(content);
  }
  const digest = hash.digest("hex");

  const complete = [stamp, ...outputs].every((file) => existsSync(join(root, file)));
  if (complete && readFileSync(join(root, stamp), "utf8") === digest) return;
  rmSync(join(root, stamp), { force: true });
  await step();
  writeFileSync(join(root, stamp), digest);
}

/**
 * Every file at or below a path, in a fixed order. Hidden entries, such as an editor's, are left out.
 *
 * @param {string} path
 * @returns {string[]}
 */
function filesUnder(path) {
  if (!statSync(join(root, path)).isDirectory()) return [path];
  const names = readdirSync(join(root, path)).filter((name) => !name.startsWith("."));
  return names.sort().flatMap((name) => filesUnder(join(path, name)));
}
