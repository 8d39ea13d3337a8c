// Writes docs/api from the SDK's types.

import { main, run } from "./run.mjs";
import { buildWasm } from "./wasm.mjs";

/** TypeDoc needs a compiler API that TypeScript 7 does not have, so it runs apart with an older one. */
const TOOLS = ["typedoc@0.28.20", "typedoc-plugin-markdown@4.14.1", "typescript@6.0.3"];

await main(async () => {
  await buildWasm();
  await run("npx", ["--yes", ...TOOLS.map((tool) => `--package=${tool}`), "typedoc"]);
});
