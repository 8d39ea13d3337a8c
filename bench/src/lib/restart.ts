import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { KEYMOOT } from "./command.ts";

/** Starts a stopped server of a development folder by itself, and resolves once it listens. */
export async function restart(
  dir: string,
  id: number,
  flags = "--cluster cluster.json",
): Promise<ChildProcess> {
  const line = `server start --identity secrets/server-${id}.identity --dir servers/${id} ${flags}`;
  const child = fork(KEYMOOT, line.split(" "), {
    cwd: dir,
    execArgv: [],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const ended = once(child, "exit").then(() => Promise.reject(new Error(`server ${id} did not start again`)));
  await Promise.race([once(child, "message"), ended]);
  return child;
}

export async function killAll(servers: ChildProcess[]): Promise<void> {
  await Promise.all(servers.map((child) => child.kill("SIGKILL") && once(child, "exit")));
}
