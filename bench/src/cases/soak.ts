// Many clients, while the servers are killed and restarted in turn. Every result is checked.

import { type ChildProcess, execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { Keymoot } from "@keymoot/sdk";
import { BenchCluster } from "../lib/cluster.ts";
import { killAll, restart } from "../lib/restart.ts";
import { plain, type Row } from "../lib/row.ts";

const CLIENTS = 200;

/** Each server is down for one phase and up for the next. Then all stay up, for the memory to be compared. */
export function soak(phaseMs = 5000): Promise<Row[]> {
  return BenchCluster.run({ kinds: ["oprf"] }, async (cluster) => {
    const inputs = Array.from({ length: 1000 }, (_, i) => `input ${i}`);
    const expected = (await (await cluster.connect()).oprf("oprf").evaluate(inputs)).outputs;
    const clients: Keymoot[] = [];
    while (clients.length < CLIENTS) clients.push(await cluster.connect());

    const latencies: number[] = [];
    const restarted: ChildProcess[] = [];
    let [running, asked, failed, wrong] = [true, 0, 0, 0];
    const work = async (kms: Keymoot): Promise<void> => {
      while (running) {
        const [i, start] = [asked++ % inputs.length, performance.now()];
        try {
          const { outputs } = await kms.oprf("oprf").evaluate(inputs.slice(i, i + 1));
          if (!Buffer.concat(outputs).equals(expected[i] as Uint8Array)) wrong++;
          latencies.push(performance.now() - start);
        } catch (error) {
          if (failed++ === 0) console.error(error);
        }
      }
    };

    const start = performance.now();
    const load = Promise.all(clients.map(work));
    const memory: number[] = [];
    try {
      for (const { id, pid } of cluster.dev.servers) {
        process.kill(Number(pid), "SIGKILL");
        await sleep(phaseMs);
        restarted.push(await restart(cluster.dir, id));
        await sleep(phaseMs);
      }
      for (let i = 0; i < 2; i++) {
        await sleep(2 * phaseMs);
        memory.push(residentMiB(restarted));
      }
    } finally {
      running = false;
      await load;
      await killAll(restarted);
    }

    const seconds = (performance.now() - start) / 1000;
    const p99 = latencies.sort((a, b) => a - b)[Math.floor(latencies.length * 0.99)];
    const [before = 0, after = 0] = memory;
    return [
      plain(`soak, ${CLIENTS} clients`, latencies.length / seconds, "requests/s"),
      plain("soak, p99", Number(p99), "ms"),
      plain("soak, failed", failed, "requests"),
      plain("soak, wrong", wrong, "requests"),
      plain("soak, servers' memory", after, "MiB"),
      plain("soak, memory growth", after / before, "times"),
    ];
  });
}

function residentMiB(servers: ChildProcess[]): number {
  const sizes = execFileSync("ps", ["-o", "rss=", "-p", servers.map(({ pid }) => pid).join(",")], {
    encoding: "utf8",
  });
  return sizes.split("\n").reduce((total, kib) => total + Number(kib) / 1024, 0);
}
