import { Core, initSync } from "../../wasm/keymoot.js";
import { type Port, serveThread } from "./port.ts";
import { createTasks, type WorkerSetup } from "./tasks.ts";

/** The body of a client's worker. */
export function serveTasks(parent: Port): void {
  serveThread(parent, ({ module, cluster }: WorkerSetup) => {
    initSync({ module });
    return { ...createTasks(new Core(cluster)), ping() {} };
  });
}
