// Links the browser's module: the same compiled code, without what only a key server can reach.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { outputOf, root, run } from "./run.mjs";
import { toolPath, WASM_TARGET } from "./setup.mjs";

/** Classes, and methods of `Core`, that no client calls. */
const SERVER_ONLY = {
  classes: ["Request", "KeyShare"],
  methods: ["answer", "generateKey", "signAuditHead", "unlockShare"],
};

const classes = SERVER_ONLY.classes.join("|").toLowerCase();
const methods = SERVER_ONLY.methods.join("|");
/** wasm-bindgen leaves a function out of the bindings if the export that describes it is missing. */
const SERVER_EXPORT = new RegExp(
  `^--export (__wbindgen_describe_)?((__wbg_)?(${classes})|core_(${methods}))_.*$`,
  "gm",
);

/** Writes the module and its bindings. The full module must have been built. @param {string} outDir */
export async function linkForBrowser(outDir) {
  const target = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");
  const linker = join(outputOf("rustc", ["--print", "target-libdir"]) ?? "", "../bin/rust-lld");
  const cwd = mkdtempSync(join(tmpdir(), "keymoot-link-"));
  try {
    // rust-core/wasm/build.rs asks for this archive of the linker's inputs and arguments.
    const archive = join(target, WASM_TARGET, "release/keymoot-link.tar");
    await run("tar", ["-xf", archive, "--strip-components=1"], { cwd, quiet: true });
    const args = join(cwd, "response.txt");
    writeFileSync(args, readFileSync(args, "utf8").replace(SERVER_EXPORT, ""));
    await run(linker, ["-flavor", "wasm", `@${args}`, "-o", "browser.wasm"], { cwd, quiet: true });

    const bindings = ["--target", "web", "--no-typescript", "--omit-default-module-path"];
    const strip = ["--remove-name-section", "--remove-producers-section"];
    const out = ["--out-dir", outDir, "--out-name", "browser"];
    await run("wasm-bindgen", ["browser.wasm", ...bindings, ...strip, ...out], {
      cwd,
      env: { PATH: toolPath },
      quiet: true,
    });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
