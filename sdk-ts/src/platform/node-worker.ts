import { serveTasks } from "../threads/worker.ts";
import { parentThread } from "./node-parent.ts";

serveTasks(parentThread());
