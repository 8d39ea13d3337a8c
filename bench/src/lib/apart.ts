import type { ChildProcess } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { BenchCluster } from "./cluster.ts";
import { killAll, restart } from "./restart.ts";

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
      const flags = `--cluster apart.json --listen ${new URL(url).host} --metrics ${metrics[id - 1]}`;
      children.push(await restart(cluster.dir, id, flags));
    }
    return await use();
  } finally {
    await killAll(children);
  }
}
