import { readdirSync, readFileSync } from "node:fs";

/** In milliseconds. */
export interface Cost {
  wall: number;
  /** This process's CPU time. */
  client: number;
  /** The CPU time of all the servers together. */
  servers: number;
}

/** The median of each cost over `runs` runs, after one to warm up. It reads CPU times from Linux's /proc. */
export async function measure(work: () => unknown, pids: number[] = [], runs = 5): Promise<Cost> {
  const now = (): Cost => {
    const servers = cpuOfAll(pids);
    const { user, system } = process.cpuUsage();
    return { wall: performance.now(), client: (user + system) / 1000, servers };
  };
  const costs: Cost[] = [];
  await work();
  while (costs.length < runs) {
    const before = now();
    await work();
    const [wall, { user, system }] = [performance.now() - before.wall, process.cpuUsage()];
    costs.push({
      wall,
      client: (user + system) / 1000 - before.client,
      servers: now().servers - before.servers,
    });
  }
  const middle = (field: keyof Cost): number => median(costs.map((cost) => cost[field]));
  return { wall: middle("wall"), client: middle("client"), servers: middle("servers") };
}

/** Of one run, with no warming up. */
export async function wallMs(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

/** Counts what an iteration yields, and fails if that is not `expected`. */
export async function drain(items: AsyncIterable<unknown>, expected: number): Promise<void> {
  let count = 0;
  for await (const _ of items) count++;
  if (count !== expected) throw new Error(`read ${count} records of ${expected}`);
}

/** Different values of one size. */
export function samples(count: number, bytes: number): Uint8Array[] {
  return Array.from({ length: count }, () => crypto.getRandomValues(new Uint8Array(bytes)));
}

/** The CPU time that some processes have used so far, in milliseconds. */
export function cpuOfAll(pids: number[]): number {
  return pids.reduce((sum, pid) => sum + cpuOf(pid), 0);
}

/** The last reading of each thread of each process, so that one which has ended still counts. */
const readings = new Map<number, Map<string, number>>();

function cpuOf(pid: number): number {
  const threads = readings.get(pid) ?? new Map<string, number>();
  readings.set(pid, threads);
  for (const thread of readdirSync(`/proc/${pid}/task`)) {
    try {
      threads.set(thread, Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10));
    } catch {
      // It has ended since the listing.
    }
  }
  return [...threads.values()].reduce((sum, nanoseconds) => sum + nanoseconds, 0) / 1e6;
}
