// Compiles rust-core/module into sdk-ts/wasm.

import { homedir } from "node:os";
import { join } from "node:path";
import { linkForBrowser } from "./browser-wasm.mjs";
import { outputOf, progress, root, run } from "./run.mjs";
import { setup, toolPath, WASM_TARGET } from "./setup.mjs";
import { whenChanged } from "./stamp.mjs";

const OUT = "sdk-ts/wasm";

// Panic messages name source files. This keeps the builder's home folder out of them.
const remap = `--remap-path-prefix=${process.env.CARGO_HOME || join(homedir(), ".cargo")}=cargo`;
const config = ["--config", `target.${WASM_TARGET}.rustflags=${JSON.stringify([remap])}`];

/** Cargo's arguments for a WASM build like the product's, which can share its compiled dependencies. */
export const wasmBuildArgs = ["--release", "--target", WASM_TARGET, ...config];

/** Sets the clone up, then builds the module and its bindings unless they are up to date. */
export async function buildWasm() {
  // wasm-pack would begin with this same build, whose single-threaded stretches leave a core idle.
  await setup(() =>
    run("cargo", ["build", "-p", "keymoot-module", "--lib", ...wasmBuildArgs], { quiet: true }),
  );

  const rule = {
    stamp: `${OUT}/.stamp`,
    inputs: [
      "rust-core",
      "Cargo.toml",
      "Cargo.lock",
      ".cargo",
      ...["clang", "wasm", "browser-wasm"].map((name) => `scripts/${name}.mjs`),
    ],
    outputs: ["keymoot.js", "keymoot.d.ts", "keymoot_bg.wasm", "browser.js", "browser_bg.wasm"].map(
      (name) => `${OUT}/${name}`,
    ),
    toolchain: outputOf("rustc", ["--version"]),
  };
  await whenChanged(rule, async () => {
    progress("Building the WASM core...");
    const mode = ["--mode", "no-install", "--target", "web", "--release", "--no-opt", "--no-pack"];
    const out = ["--out-dir", join(root, OUT), "--out-name", "keymoot"];
    await run("wasm-pack", ["build", "rust-core/module", ...mode, ...out, "--", ...config], {
      env: { PATH: toolPath },
      quiet: true,
    });
    await linkForBrowser(join(root, OUT));
  });
}
