// Compiles the modules in rust-core into sdk-ts/wasm.

import { homedir } from "node:os";
import { join, relative } from "node:path";
import { linkForBrowser } from "./browser-wasm.mjs";
import { outputOf, progress, root, run } from "./run.mjs";
import { setup, toolPath, WASM_TARGET } from "./setup.mjs";
import { whenChanged } from "./stamp.mjs";
import { bind, releaseDir, shrink } from "./wasm-tools.mjs";

const OUT = "sdk-ts/wasm";

// Panic messages name source files. This keeps the builder's home folder out of them.
const remap = `--remap-path-prefix=${process.env.CARGO_HOME || join(homedir(), ".cargo")}=cargo`;
const config = ["--config", `target.${WASM_TARGET}.rustflags=${JSON.stringify([remap])}`];

/** Cargo's arguments for a WASM build like the product's, which can share its compiled dependencies. */
export const wasmBuildArgs = ["--release", "--target", WASM_TARGET, ...config];

/** Each crate that links a module, the files that are made of it, and how. */
const MODULES = {
  module: { names: ["keymoot", "browser"], finish: packCore },
  "joint-client": {
    names: ["joint-client"],
    finish: () => bindJoint("joint-client").then(() => shrink(join(root, OUT, "joint-client_bg.wasm"))),
  },
  "joint-server": { names: ["joint-server"], finish: () => bindJoint("joint-server") },
};

/** Sets the clone up, then builds the modules and their bindings unless they are up to date. */
export async function buildWasm() {
  // The build's single-threaded stretches leave a core idle, for compiling the tools.
  await setup(compile);

  const scripts = ["clang", "wasm", "wasm-tools", "browser-wasm"].map((name) => `scripts/${name}.mjs`);
  /** @param {string[]} names */
  const filesOf = (names) => names.flatMap((name) => [`${OUT}/${name}.js`, `${OUT}/${name}_bg.wasm`]);
  const rule = {
    stamp: `${OUT}/.stamp`,
    inputs: ["rust-core", "Cargo.toml", "Cargo.lock", ".cargo", ...scripts],
    outputs: Object.values(MODULES).flatMap(({ names }) => filesOf(names)),
    toolchain: outputOf("rustc", ["--version"]),
  };
  await whenChanged(rule, async () => {
    progress("Building the WASM modules...");
    await compile();
    for (const [crate, { names, finish }] of Object.entries(MODULES)) {
      const inputs = [relative(root, linked(crate)), ...scripts];
      await whenChanged({ stamp: `${OUT}/.${crate}.stamp`, inputs, outputs: filesOf(names) }, finish);
    }
  });
}

/** Cargo merges the features of crates that it builds together, and wasm-pack builds the core alone. */
async function compile() {
  await run("cargo", ["build", "-p", "keymoot-module", "--lib", ...wasmBuildArgs], { quiet: true });
  const joint = ["-p", "keymoot-joint-client", "-p", "keymoot-joint-server"];
  await run("cargo", ["build", ...joint, "--lib", ...wasmBuildArgs], { quiet: true });
}

/** @param {string} crate */
function linked(crate) {
  return join(releaseDir, `keymoot_${crate.replace("-", "_")}.wasm`);
}

/** @param {string} crate */
function bindJoint(crate) {
  return bind(linked(crate), join(root, OUT), crate);
}

async function packCore() {
  const mode = ["--mode", "no-install", "--target", "web", "--release", "--no-opt", "--no-pack"];
  const out = ["--out-dir", join(root, OUT), "--out-name", "keymoot"];
  await run("wasm-pack", ["build", "rust-core/module", ...mode, ...out, "--", ...config], {
    env: { PATH: toolPath },
    quiet: true,
  });
  await linkForBrowser(join(root, OUT));
}
