import source from "embedded:worker";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import WebSocket from "ws";
import { MAX_FRAME, type Socket } from "../net/socket.ts";
import type { Thread } from "../threads/port.ts";

export { setImmediate as nextTask } from "node:timers/promises";

/** Whether this thread also draws a page, and so must never be kept busy. */
export const drawsPage: boolean = false;

export function compileEmbedded(base64: string): Promise<WebAssembly.Module> {
  return WebAssembly.compile(Buffer.from(base64, "base64"));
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

/** Starts `script`, or else the client's worker. */
export function spawnThread(script?: URL): Thread {
  // The parent's flags, such as --input-type, may make no sense for a worker.
  const worker = new Worker(script ?? source, { eval: !script, execArgv: [] });
  return {
    post: (message, transfer) => worker.postMessage(message, transfer),
    listen: (handler) => worker.on("message", handler),
    onFailure: (handler) => worker.on("error", handler),
    keepAlive: (busy) => (busy ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}
