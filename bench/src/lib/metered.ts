// A cluster whose servers count what their joint computations cost, and may be far from each other.

import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import { BenchCluster } from "./cluster.ts";
import { KEYMOOT } from "./command.ts";

export type Work = "create" | "refresh" | "open" | "fill" | "serve";

/** Totals since the server started. */
export interface Spent {
  jobs: number;
  rounds: number;
  bytes: number;
}

export interface Metered {
  cluster: BenchCluster;
  pids: number[];
  /** By server 1. */
  spent(work: Work): Promise<Spent>;
  /** Waits until the servers have stopped filling their pools. */
  settled(): Promise<void>;
}

/** `roundTripMs` is added between the servers, and not between them and a client. */
export function withMeteredCluster<T>(
  { roundTripMs = 0, ...shape }: { threshold?: number; servers?: number; roundTripMs?: number },
  use: (metered: Metered) => Promise<T>,
): Promise<T> {
  return BenchCluster.run(shape, async (cluster) => {
    await cluster.dev.stop();
    const description = roundTripMs > 0 ? await cluster.delayed(roundTripMs) : cluster.dev.cluster;
    await writeFile(join(cluster.dir, "metered.json"), JSON.stringify(description));
    const [children, ports] = [[] as ChildProcess[], [] as number[]];

    const spent = async (work: Work): Promise<Spent> => {
      const text = await (await fetch(`http://127.0.0.1:${ports[0]}/metrics`)).text();
      const total = (name: string): number =>
        Number(new RegExp(`^keymoot_joint_${name}_total{work="${work}"} (.*)$`, "m").exec(text)?.[1] ?? 0);
      return { jobs: total("jobs"), rounds: total("rounds"), bytes: total("sent_bytes") };
    };
    const settled = async (): Promise<void> => {
      for (let before = -1, now = 0; now !== before; [before, now] = [now, (await spent("fill")).jobs])
        await sleep(500 + 50 * roundTripMs);
    };

    try {
      for (const { id, url } of cluster.dev.cluster.servers) {
        const port = await getPort({ host: "127.0.0.1" });
        const config = {
          version: 1,
          cluster: "metered.json",
          identity: `secrets/server-${id}.identity`,
          data: `servers/${id}`,
          listen: new URL(url).host,
          metrics: `127.0.0.1:${port}`,
          log: "error",
        };
        const file = join(cluster.dir, `server-${id}.yaml`);
        await writeFile(file, JSON.stringify(config));
        const child = fork(KEYMOOT, ["server", "start", "--config", file], {
          stdio: ["ignore", "ignore", "inherit", "ipc"],
        });
        children.push(child);
        ports.push(port);
        const failed = once(child, "exit").then(() => Promise.reject(new Error(`server ${id} ended`)));
        await Promise.race([once(child, "message"), failed]);
      }
      return await use({ cluster, pids: children.map(({ pid }) => Number(pid)), spent, settled });
    } finally {
      await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    }
  });
}
