// Runs the formatters in check mode, the linters, and the type checker.

import { main, npx, run } from "./run.mjs";
import { WASM_TARGET } from "./setup.mjs";
import { buildWasm } from "./wasm.mjs";

await main(async () => {
  await buildWasm();
  await import("./bundle.mjs");
  await run("cargo", ["fmt", "--all", "--check"]);
  const clippy = ["clippy", "--locked", "--quiet", "--workspace"];
  await run("cargo", [...clippy, "--all-targets", "--", "-D", "warnings"]);
  await run("cargo", [...clippy, "--target", WASM_TARGET, "--", "-D", "warnings"]);
  await npx("biome", ["ci", "--error-on-warnings"]);
  for (const project of ["sdk-ts", "server-node", "examples/browser", "."])
    await npx("tsc", ["-p", project, "--noEmit"]);
});
