import { compileEmbedded, drawsPage } from "#platform";
import init, { initSync } from "../wasm/keymoot.js";
import { KeymootError, messageOf } from "./errors.ts";

let loading: Promise<WebAssembly.Module> | undefined;

/**
 * Makes the WASM core usable on this thread, and gives its module for other threads. The first call that
 * succeeds settles which module that is.
 */
export function loadCore(precompiled?: WebAssembly.Module): Promise<WebAssembly.Module> {
  if (precompiled !== undefined && !isCore(precompiled)) {
    throw new KeymootError("INVALID_INPUT", "`wasm` must be the SDK's keymoot.wasm, as a WebAssembly.Module");
  }
  loading ??= (async () => {
    const module = precompiled ?? (await compileEmbedded((await import("embedded:wasm")).default));
    // In Node, `init` would load all of `fetch`, only to ask whether the module is a `Response`.
    if (drawsPage) await init({ module_or_path: module });
    else initSync({ module });
    return module;
  })().catch((cause: unknown) => {
    loading = undefined;
    throw explainLoadFailure(cause, precompiled !== undefined);
  });
  return loading;
}

/** The bindings would keep any module that links, even one with nothing in it. */
function isCore(module: unknown): boolean {
  return (
    module instanceof WebAssembly.Module &&
    WebAssembly.Module.exports(module).some(({ name }) => name === "core_new")
  );
}

export function explainLoadFailure(cause: unknown, precompiled: boolean): KeymootError {
  const why = messageOf(cause);
  // Browsers differ in the class of this error, and agree only in naming the policy.
  if (/Content.Security.Policy|CSP/i.test(why)) {
    const fix = "add 'wasm-unsafe-eval' to its script-src";
    const message = `the page's Content Security Policy forbids WebAssembly: ${fix}`;
    return new KeymootError("UNAVAILABLE", message, { cause });
  }
  if (precompiled) {
    const message = `\`wasm\` is not the module of this version and platform of the SDK: ${why}`;
    return new KeymootError("INVALID_INPUT", message, { cause });
  }
  return new KeymootError("UNAVAILABLE", `the WebAssembly core could not be loaded: ${why}`, { cause });
}

/** Lends out a handle to WASM memory, and frees it afterwards. */
export function using<H extends { free(): void }, T>(handle: H, use: (handle: H) => T): T {
  try {
    return use(handle);
  } finally {
    handle.free();
  }
}
