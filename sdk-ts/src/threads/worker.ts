import { parentThread } from "#platform";
import { Core, initSync } from "../../wasm/keymoot.js";
import { serveThread } from "./port.ts";
import { createTasks, type WorkerSetup } from "./tasks.ts";

serveThread(parentThread(), ({ module, cluster }: WorkerSetup) => {
  initSync({ module });
  return createTasks(new Core(cluster));
});
