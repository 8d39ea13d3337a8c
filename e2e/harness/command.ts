import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const KEYMOOT = fileURLToPath(new URL("../../server-node/bin/keymoot.js", import.meta.url));

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: Uint8Array | string;
  /** Hears when the program first writes to stderr. */
  onStderr?: () => void;
}

/** Runs a Node program to its end. */
export async function runNode(args: string[], { cwd, env, input, onStderr }: RunOptions = {}) {
  const child = spawn(process.execPath, args, { cwd, env: { ...process.env, ...env } });
  child.stdin.on("error", () => {}).end(input);
  if (onStderr) child.stderr.once("data", onStderr);
  const [bytes, errors, [status]] = await Promise.all([
    buffer(child.stdout),
    buffer(child.stderr),
    once(child, "close"),
  ]);
  return { status, bytes, stdout: bytes.toString(), stderr: errors.toString() };
}

export function keymoot(args: string[], options?: RunOptions) {
  return runNode([KEYMOOT, ...args], options);
}
