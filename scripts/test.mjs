// Sets up, builds, and runs every test. Arguments, if any, choose Vitest files and skip the Rust tests.

import { main, npx, run } from "./run.mjs";
import { buildWasm } from "./wasm.mjs";

/** These crates work only beside JavaScript, so Vitest tests them. */
const BRIDGES = ["bridge", "wasm", "module", "joint-client", "joint-server"];

await main(async () => {
  await buildWasm();
  await import("./bundle.mjs");
  const filters = process.argv.slice(2);
  const crates = ["--workspace", ...BRIDGES.flatMap((name) => ["--exclude", `keymoot-${name}`])];
  if (filters.length === 0) await run("cargo", ["test", "--locked", "--quiet", ...crates]);
  await npx("vitest", ["run", ...filters]);
});
