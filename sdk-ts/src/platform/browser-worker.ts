import { serveTasks } from "../threads/worker.ts";

serveTasks({
  post: (message) => self.postMessage(message),
  listen: (handler) => self.addEventListener("message", (event) => handler(event.data)),
});
