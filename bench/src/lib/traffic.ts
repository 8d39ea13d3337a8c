// What the servers send one another in joint computations, from their own metrics.

import getPort from "get-port";
import { withServersApart } from "./apart.ts";
import { BenchCluster } from "./cluster.ts";

export type Work = "create" | "refresh" | "open" | "fill" | "serve";

export interface Traffic {
  /** Of the server that had the most. */
  rounds: number;
  /** Of all the servers together. */
  bytes: number;
}

/** The traffic of some kinds of work while `action` runs. */
export type Meter = (works: Work[], action: () => Promise<unknown>) => Promise<Traffic>;

export async function withMeter<T>(
  { roundTripMs, ...shape }: { threshold: number; servers: number; roundTripMs?: number },
  use: (cluster: BenchCluster, meter: Meter) => Promise<T>,
): Promise<T> {
  const ports = await Promise.all(Array.from({ length: shape.servers }, () => getPort()));
  const metrics = ports.map((port) => `127.0.0.1:${port}`);
  const meter: Meter = async (works, action) => {
    const scrape = (): Promise<string[]> =>
      Promise.all(metrics.map(async (address) => (await fetch(`http://${address}/metrics`)).text()));
    const before = await scrape();
    await action();
    const after = await scrape();
    const growth = (name: string): number[] =>
      after.map((page, i) => total(page, name, works) - total(before[i] ?? "", name, works));
    return { rounds: Math.max(...growth("rounds")), bytes: growth("sent_bytes").reduce((a, b) => a + b) };
  };
  return BenchCluster.run({ ...shape, metrics }, (cluster) =>
    roundTripMs
      ? withServersApart(cluster, { roundTripMs, metrics }, () => use(cluster, meter))
      : use(cluster, meter),
  );
}

function total(page: string, name: string, works: Work[]): number {
  const line = new RegExp(`^keymoot_joint_${name}_total\\{work="(?:${works.join("|")})"\\} (\\S+)$`, "gm");
  return [...page.matchAll(line)].reduce((sum, [, value]) => sum + Number(value), 0);
}
