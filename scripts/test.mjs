// Sets up, builds, and runs every test. Arguments, if any, choose Vitest files and skip the Rust tests.

import { main, npx, run } from "./run.mjs";
import { buildWasm } from "./wasm.mjs";

await main(async () => {
  await buildWasm();
  await import("./bundle.mjs");
  const filters = process.argv.slice(2);
  const crates = ["keymoot", "keymoot-field", "keymoot-kernels"].flatMap((name) => ["-p", name]);
  if (filters.length === 0) await run("cargo", ["test", "--locked", "--quiet", ...crates]);
  await npx("vitest", ["run", ...filters]);
});
