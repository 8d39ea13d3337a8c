// Builds everything: `node scripts/build.mjs`. With `--wasm-only`, it stops before the TypeScript.

import { main } from "./run.mjs";
import { buildWasm } from "./wasm.mjs";

await main(async () => {
  await buildWasm();
  // Imported late, because it needs the npm packages that set-up installs.
  if (!process.argv.includes("--wasm-only")) await import("./bundle.mjs");
});
