import { readFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { parentPort, Worker } from "node:worker_threads";
import WebSocket from "ws";
import { MAX_FRAME, type Socket } from "../net/socket.ts";
import type { Port, Thread } from "../threads/port.ts";

export async function compileCore(): Promise<WebAssembly.Module> {
  return WebAssembly.compile(await readFile(new URL("./keymoot.wasm", import.meta.url)));
}

/** An idle connection does not keep the process alive; the deadline of a call in progress does. */
export function openSocket(url: string): Socket {
  return new WebSocket(url, {
    maxPayload: MAX_FRAME,
    perMessageDeflate: false,
    finishRequest: (request) => request.on("socket", (socket) => socket.unref()).end(),
  });
}

export function unref(timer: ReturnType<typeof setTimeout>): void {
  timer.unref();
}

export const coreCount: () => number = availableParallelism;

export function spawnThread(script = new URL("./worker.js", import.meta.url)): Thread {
  // The parent's flags, such as --input-type, may make no sense for a worker.
  const worker = new Worker(script, { execArgv: [] });
  return {
    post: (message) => worker.postMessage(message),
    listen: (handler) => worker.on("message", handler),
    onFailure: (handler) => worker.on("error", handler),
    keepAlive: (busy) => (busy ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}

export function parentThread(): Port {
  return {
    post: (message) => parentPort?.postMessage(message),
    listen: (handler) => parentPort?.on("message", handler),
  };
}
