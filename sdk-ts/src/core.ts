import { compileCore } from "#platform";
import init from "../wasm/keymoot.js";

let loading: Promise<WebAssembly.Module> | undefined;

/** Makes the WASM core usable on this thread, and gives its module for other threads. */
export function loadCore(): Promise<WebAssembly.Module> {
  loading ??= (async () => {
    const module = await compileCore();
    await init({ module_or_path: module });
    return module;
  })().catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

/** Lends out a handle to WASM memory, and frees it afterwards. */
export function using<H extends { free(): void }, T>(handle: H, use: (handle: H) => T): T {
  try {
    return use(handle);
  } finally {
    handle.free();
  }
}
