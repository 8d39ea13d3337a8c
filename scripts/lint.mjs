// Runs the formatters in check mode, the linters, and the type checker.

import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { main, npx, root, run } from "./run.mjs";
import { WASM_TARGET } from "./setup.mjs";
import { buildWasm } from "./wasm.mjs";

await main(async () => {
  await buildWasm();
  await import("./bundle.mjs");
  await run("cargo", ["fmt", "--all", "--check"]);
  const clippy = ["clippy", "--locked", "--quiet", "--workspace"];
  await run("cargo", [...clippy, "--all-targets", "--", "-D", "warnings"]);
  await run("cargo", [...clippy, "--target", WASM_TARGET, "--", "-D", "warnings"]);
  copyFileSync(join(root, "Cargo.lock"), join(root, "fuzz/Cargo.lock"));
  const fuzz = ["--manifest-path", "fuzz/Cargo.toml"];
  await run("cargo", ["fmt", ...fuzz, "--check"]);
  // Checking links nothing, so libFuzzer's C++ need not be compiled.
  await run("cargo", [
    "clippy",
    "--quiet",
    ...fuzz,
    "--no-default-features",
    "--target-dir=target",
    "--",
    "-D",
    "warnings",
  ]);
  await npx("biome", ["ci", "--error-on-warnings"]);
  for (const project of ["sdk-ts", "server-node", "examples/browser", "."])
    await npx("tsc", ["-p", project, "--noEmit"]);
});
