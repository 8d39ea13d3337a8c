// Running other programs from the build scripts, and failing in one line.

import { spawn, spawnSync } from "node:child_process";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The root of the clone. Programs run here unless told otherwise. */
export const root = fileURLToPath(new URL("..", import.meta.url));

/** A failure whose message says all that the user needs, so it is shown without a stack trace. */
export class Failure extends Error {}

/**
 * Runs a program, without a shell, and rejects with a {@link Failure} unless it succeeds. It shares our
 * standard streams; with `quiet`, its output is held back and goes to stderr only if it fails.
 *
 * @param {string} command
 * @param {string[]} args
 * @param {{ cwd?: string, env?: NodeJS.ProcessEnv, quiet?: boolean }} [options] `env` adds to ours.
 * @returns {Promise<void>}
 */
export function run(command, args, { cwd = root, env = {}, quiet = false } = {}) {
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: quiet ? ["ignore", "pipe", "pipe"] : "inherit",
  });
  /** @type {Buffer[]} */
  const held = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => held.push(chunk));

  return new Promise((resolve, reject) => {
    child.on("error", (error) => reject(new Failure(`Could not run ${command}: ${error.message}`)));
    child.on("close", (status, signal) => {
      if (status === 0) return resolve();
      process.stderr.write(Buffer.concat(held));
      const name = [basename(command), ...args.slice(0, 1)].join(" ");
      reject(new Failure(`\`${name}\` failed with ${signal ?? `status ${status}`}.`));
    });
  });
}

/**
 * Runs a program that npm has installed.
 *
 * @param {string} name
 * @param {string[]} args
 */
export function npx(name, args) {
  return run(join(root, "node_modules/.bin", name), args);
}

/**
 * What a short-lived program prints, or `undefined` if it is missing or fails.
 *
 * @param {string} command
 * @param {string[]} args
 */
export function outputOf(command, args) {
  const { status, stdout } = spawnSync(command, args, { cwd: root, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/** Tells the user what a slow step is doing, leaving stdout to the product. @param {string} message */
export function progress(message) {
  process.stderr.write(`${message}\n`);
}

/**
 * Runs the body of a script. A {@link Failure} ends the process with its message and status 1.
 *
 * @param {() => Promise<unknown>} body
 */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    process.stderr.write(`${error.message}\n`);
    process.exit(1);
  }
}
