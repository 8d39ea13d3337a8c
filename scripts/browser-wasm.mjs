// Links the browser's module: the same compiled code, without what only a key server can reach.

import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { outputOf, root, run } from "./run.mjs";
import { bind, releaseDir, shrink } from "./wasm-tools.mjs";

/** Exports that only the server and its command call, but that are declared beside their kin. */
const ALSO_SERVER_ONLY = "answer|signAuditHead|signCluster";

/** Writes the module and its bindings. The full module must have been built. @param {string} outDir */
export async function linkForBrowser(outDir) {
  const linker = join(outputOf("rustc", ["--print", "target-libdir"]) ?? "", "../bin/rust-lld");
  const cwd = mkdtempSync(join(tmpdir(), "keymoot-link-"));
  try {
    // rust-core/module/build.rs asks for this archive of the linker's inputs and arguments.
    const archive = join(releaseDir, "keymoot-link.tar");
    await run("tar", ["-xf", archive, "--strip-components=1"], { cwd, quiet: true });
    const args = join(cwd, "response.txt");
    writeFileSync(args, readFileSync(args, "utf8").replace(serverExports(), ""));
    await run(linker, ["-flavor", "wasm", `@${args}`, "-o", "browser.wasm"], { cwd, quiet: true });

    await bind(join(cwd, "browser.wasm"), outDir, "browser", "--no-typescript");
    await shrink(join(outDir, "browser_bg.wasm"));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/**
 * Matches the linker's arguments that export what the bridge's `server` module declares: its classes, its
 * methods of `Core` and its functions. wasm-bindgen binds nothing whose describing export is missing.
 */
function serverExports() {
  const bridge = join(root, "rust-core/wasm/src");
  const source = readdirSync(bridge, { recursive: true, encoding: "utf8" })
    .filter((file) => /^server\b.*\.rs$/.test(file))
    .map((file) => readFileSync(join(bridge, file), "utf8"))
    .join("\n");
  /** @param {RegExp} pattern */
  const names = (pattern) => Array.from(source.matchAll(pattern), ([, name]) => name).join("|");
  const classes = names(/^#\[wasm_bindgen\]\s+pub struct (\w+)/gm).toLowerCase();
  const functions = names(/#\[wasm_bindgen\(js_name = (\w+)/g);
  const name = `(__wbg_)?(${classes})_.*|(core_)?(${functions}|${ALSO_SERVER_ONLY})_[0-9a-f]+`;
  return new RegExp(`^--export (__wbindgen_describe_)?(${name})$`, "gm");
}
