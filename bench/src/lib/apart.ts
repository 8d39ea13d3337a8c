import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { BenchCluster } from "./cluster.ts";
import { KEYMOOT } from "./command.ts";

/** Runs the cluster's servers again, with `roundTripMs` between any two. A client still reaches them at once. */
export async function withServersApart<T>(
  cluster: BenchCluster,
  { roundTripMs, metrics }: { roundTripMs: number; metrics: string[] },
  use: () => Promise<T>,
): Promise<T> {
  await cluster.dev.stop();
  await writeFile(join(cluster.dir, "apart.json"), JSON.stringify(await cluster.delayed(roundTripMs)));
  const children: ChildProcess[] = [];
  try {
    for (const { id, url } of cluster.dev.cluster.servers) {
      const place = `--cluster apart.json --identity secrets/server-${id}.identity --dir servers/${id}`;
      const line = `server start ${place} --listen ${new URL(url).host} --metrics ${metrics[id - 1]}`;
      const child = fork(KEYMOOT, line.split(" "), {
        cwd: cluster.dir,
        stdio: ["ignore", "ignore", "ignore", "ipc"],
      });
      children.push(child);
      const failed = once(child, "exit").then(() => Promise.reject(new Error(`server ${id} ended`)));
      await Promise.race([once(child, "message"), failed]);
    }
    return await use();
  } finally {
    await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
  }
}
