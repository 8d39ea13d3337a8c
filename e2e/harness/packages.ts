// The packages as a user gets them: packed, and installed in a folder outside the clone.

import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** What `npm test` tells its children would make them treat the clone as their project. */
export const userEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_(registry|cache)$)|NODE_ENV$|NODE_PATH$|VITEST)/.test(name),
  ),
);

/** Runs a program as a user would, and gives its output. It rejects unless the program succeeds. */
export async function shell(cwd: string, [command, ...args]: string[], env = {}) {
  const options = { cwd, env: { ...userEnv, ...env }, maxBuffer: 1 << 26 };
  const { stdout } = await promisify(execFile)(command, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

export function emptyProject() {
  const dir = mkdtempSync(join(tmpdir(), "keymoot-user-"));
  writeFileSync(join(dir, "package.json"), '{ "private": true }');
  return dir;
}

/** Packs both packages into `dir`, as they were last built. */
export async function pack(dir: string) {
  const workspaces = ["-w", "sdk-ts", "-w", "server-node"];
  await shell(ROOT, ["npm", "pack", ...workspaces, "--ignore-scripts", "--pack-destination", dir]);
  const tarball = (name) =>
    join(
      dir,
      readdirSync(dir).find((file) => file.startsWith(`keymoot-${name}-`)),
    );
  return { sdk: tarball("sdk"), server: tarball("server") };
}

export function install(dir: string, specs: string[], env = {}) {
  return shell(dir, ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...specs], env);
}
