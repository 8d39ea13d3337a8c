// Sample input, and a command that a test can feed, watch and interrupt.

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { TestCluster } from "./cluster.ts";
import { KEYMOOT } from "./command.ts";

export const DAY = Date.UTC(2026, 2, 1);
export const HOUR = 3_600_000;
export const HEADER = "time,id,memo\n";
export const TIMED_CSV = ["--format", "csv", "--time-field", "time"];

export const iso = (time: number) => new Date(time).toISOString();

/** CSV rows of `width` bytes, `stepMs` apart. */
export function ledger(count: number, { from = DAY, stepMs = 1, width = 64 } = {}) {
  return Array.from(
    { length: count },
    (_, i) => `${`${iso(from + i * stepMs)},${i},`.padEnd(width - 1, "x")}\n`,
  );
}

/** `wrapper` is a command that runs this one, such as a shell that first sets a limit. */
export function launch(cluster: TestCluster, args: string[], { env = {}, wrapper = [] as string[] } = {}) {
  const [command, ...rest] = [...wrapper, process.execPath, KEYMOOT, ...args];
  const child = spawn(command, rest, {
    cwd: cluster.dir,
    env: {
      ...process.env,
      KEYMOOT_CLUSTER: cluster.path("cluster.json"),
      KEYMOOT_IDENTITY: cluster.path("admin.identity"),
      ...env,
    },
  });
  const [output, errors]: Buffer[][] = [[], []];
  child.stdin.on("error", () => {});
  child.stdout.on("data", (chunk) => output.push(chunk));
  child.stderr.on("data", (chunk) => errors.push(chunk));
  const ended = once(child, "close").then(([status, signal]) => ({
    status,
    signal,
    stderr: Buffer.concat(errors).toString(),
  }));
  return { child, ended, output: () => Buffer.concat(output) };
}
