import { parentPort } from "node:worker_threads";
import type { Port } from "../threads/port.ts";

export function parentThread(): Port {
  return {
    post: (message) => parentPort?.postMessage(message),
    listen: (handler) => parentPort?.on("message", handler),
  };
}
