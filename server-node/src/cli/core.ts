import { readFileSync } from "node:fs";
import { loadCore, wasm } from "@keymoot/sdk/internal";

/**
 * Loads the WASM core from the SDK's file. Left to itself, the SDK would parse and decode the copy in its
 * JavaScript, by a path on which Node also loads all of `fetch`: a good part of a short command's time.
 */
export async function preloadCore(): Promise<void> {
  const file = new URL(import.meta.resolve("@keymoot/sdk/node/keymoot.wasm"));
  const module = new WebAssembly.Module(readFileSync(file));
  wasm.initSync({ module });
  await loadCore(module);
}
