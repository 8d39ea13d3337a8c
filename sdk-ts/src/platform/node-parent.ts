import { parentPort } from "node:worker_threads";
import type { Port } from "../threads/port.ts";

export function parentThread(): Port {
  return {
    post: (message, transfer) => parentPort?.postMessage(message, transfer),
    listen: (handler) => parentPort?.on("message", handler),
  };
}
