// What is done to a WASM module after it is linked.

import { resolve } from "node:path";
import { npx, root, run } from "./run.mjs";
import { toolPath, WASM_TARGET } from "./setup.mjs";

export const releaseDir = resolve(root, process.env.CARGO_TARGET_DIR || "target", WASM_TARGET, "release");

const FEATURES = [
  "simd",
  "bulk-memory",
  "reference-types",
  "multivalue",
  "nontrapping-float-to-int",
  "sign-ext",
];

/**
 * Writes `NAME_bg.wasm` and its bindings.
 *
 * @param {string} module
 * @param {string} outDir
 * @param {string} name
 * @param {string[]} flags
 */
export function bind(module, outDir, name, ...flags) {
  const args = [module, "--target", "web", "--omit-default-module-path", ...flags];
  return run("wasm-bindgen", [...args, "--out-dir", outDir, "--out-name", name], {
    env: { PATH: toolPath },
    quiet: true,
  });
}

/** Makes a module smaller to download. @param {string} module */
export async function shrink(module) {
  // Inlining would undo the sharing of code, and the skipped passes make the gzipped size larger.
  // Order by name puts the instances of a generic function side by side, where gzip finds their likeness.
  const passes = [
    "-Oz",
    "--one-caller-inline-max-function-size=0",
    "--skip-pass=merge-similar-functions",
    "--skip-pass=local-cse",
    "--reorder-functions-by-name",
    "--strip-debug",
    "--strip-producers",
    "--strip-target-features",
  ];
  await npx("wasm-opt", [module, "-o", module, ...FEATURES.map((name) => `--enable-${name}`), ...passes]);
}
