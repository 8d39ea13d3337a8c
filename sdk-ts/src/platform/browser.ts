import type { Socket } from "../net/socket.ts";
import type { Port, Thread } from "../threads/port.ts";

export function compileCore(): Promise<WebAssembly.Module> {
  return WebAssembly.compileStreaming(fetch(new URL("./keymoot.wasm", import.meta.url)));
}

export function openSocket(url: string): Socket {
  return new WebSocket(url);
}

export function unref(_timer: ReturnType<typeof setTimeout>): void {}

export function coreCount(): number {
  return navigator.hardwareConcurrency;
}

export function spawnThread(): Thread {
  const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  return {
    post: (message) => worker.postMessage(message),
    listen: (handler) => worker.addEventListener("message", (event) => handler(event.data)),
    onFailure: (handler) => worker.addEventListener("error", () => handler(new Error("a worker failed"))),
    keepAlive: () => {},
    terminate: () => worker.terminate(),
  };
}

export function parentThread(): Port {
  return {
    post: (message) => self.postMessage(message),
    listen: (handler) => self.addEventListener("message", (event) => handler(event.data)),
  };
}
