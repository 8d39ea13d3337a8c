#!/usr/bin/env node
// The C compiler that Cargo calls for wasm32. npm's clang is itself WASM and sees only a virtual file
// system, so this copies the sources in and the object file out. It adds one flag of its own:
// `--weak=NAME` makes the function NAME a weak symbol, even if it is declared `static`.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setFlagsFromString } from "node:v8";

const WEAK = "--weak=";
const args = process.argv.slice(2);
const weak = args.filter((arg) => arg.startsWith(WEAK)).map((arg) => arg.slice(WEAK.length));
const source = args.find((arg) => arg.endsWith(".c"));
const output = args.includes("-o") ? args[args.indexOf("-o") + 1] : undefined;

// The cc crate asks `-?` to tell clang from clang-cl. Only a refusal matters, so spare loading clang.
if (args.includes("-?")) process.exit(1);

/** @type {import("@yowasp/clang").Tree} */
const files = {
  src: source ? sourcesIn(dirname(source)) : {},
  "weak.h": weak.map((name) => `#pragma weak ${name}\n`).join(""),
};
const virtualArgs = args
  .filter((arg) => !arg.startsWith(WEAK))
  .map((arg) => (arg === source ? `src/${basename(arg)}` : arg === output ? "output" : arg));

// V8 would optimise clang in the background, which costs more than it saves.
setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
const { commands, Exit, runLLVM } = await import("@yowasp/clang");
// With no arguments this only loads clang, which would otherwise report its progress on stdout.
await runLLVM(undefined, {}, { fetchProgress: () => {} });
try {
  const written = await commands.clang(["-include", "weak.h", ...virtualArgs], files, {
    stdout: (bytes) => bytes && process.stdout.write(bytes.slice()),
    stderr: (bytes) => bytes && process.stderr.write(bytes.slice()),
    decodeASCII: false,
  });
  if (output && written?.output instanceof Uint8Array) writeFileSync(output, written.output);
} catch (error) {
  if (!(error instanceof Exit)) throw error;
  process.exitCode = error.code;
}

/** The C sources and headers in a folder, by name. @param {string} folder */
function sourcesIn(folder) {
  const names = readdirSync(folder).filter((name) => /\.[ch]$/.test(name));
  return Object.fromEntries(
    names.map((name) => [name, exposeWeak(readFileSync(join(folder, name), "utf8"))]),
  );
}

/**
 * Drops `static` from the weak functions, since the linker cannot replace what it cannot see.
 *
 * @param {string} code
 */
function exposeWeak(code) {
  return weak.reduce(
    (text, name) => text.replace(new RegExp(`static (inline )?(?=void ${name}\\()`, "g"), ""),
    code,
  );
}
