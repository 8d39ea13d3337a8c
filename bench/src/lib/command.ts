import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

export const KEYMOOT = join(
  dirname(createRequire(import.meta.url).resolve("@keymoot/server/package.json")),
  "bin/keymoot.js",
);

export interface Setting {
  /** A scratch folder. The memory rows need 4.2 GB in it. */
  dir: string;
  /** Points the command at a running cluster. */
  env: Record<string, string | undefined>;
}

/** For the cluster in a development folder. */
export function settingOf(dir: string, description = "cluster.json"): Setting {
  return {
    dir,
    env: { KEYMOOT_CLUSTER: join(dir, description), KEYMOOT_IDENTITY: join(dir, "admin.identity") },
  };
}

/** Called with the bytes read so far. The command's output waits until it returns. */
export type Consumer = (written: number) => Promise<unknown> | undefined;

export async function runNode(
  { dir, env }: Setting,
  args: string[],
  consumer?: Consumer,
): Promise<{ seconds: number; written: number }> {
  const started = performance.now();
  const child = spawn(process.execPath, args, {
    cwd: dir,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  let written = 0;
  for await (const chunk of child.stdout) {
    written += (chunk as Buffer).length;
    await consumer?.(written);
  }
  const [status] = await closed;
  if (status !== 0) throw new Error(`${args.join(" ")} ended with status ${status}`);
  return { seconds: (performance.now() - started) / 1000, written };
}
