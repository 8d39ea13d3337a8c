// Makes a fresh clone ready to build, without root. Each step does nothing if its work is done.

import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { checkPrerequisites } from "./prerequisites.mjs";
import { Failure, outputOf, progress, root, run } from "./run.mjs";

export const WASM_TARGET = "wasm32-unknown-unknown";

const cache = resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "keymoot");

/** Built from source, since their ready-made binaries are only on GitHub. */
const tools = [
  { crate: "wasm-bindgen-cli", bin: "wasm-bindgen", version: lockedVersion("wasm-bindgen") },
  { crate: "wasm-pack", bin: "wasm-pack", version: "0.15.0" },
].map((tool) => ({ ...tool, home: join(cache, `${tool.crate}-${tool.version}`) }));

/** A `PATH` that finds our wasm-pack and wasm-bindgen first. */
export const toolPath = [...tools.map(({ home }) => join(home, "bin")), process.env.PATH].join(delimiter);

/**
 * Checks the prerequisites, then installs the npm packages, Rust's WASM target and the WASM tools.
 *
 * @param {() => Promise<unknown>} [meanwhile] Work that needs the packages and the target but not the
 *   tools. It runs while the tools compile, and only if they have to.
 */
export async function setup(meanwhile) {
  checkPrerequisites();
  const missing = tools.filter(({ home, bin }) => !existsSync(join(home, "bin", bin)));
  const compilers = allOf([installPackages(), installTarget()]);
  await (missing.length === 0 ? compilers : allOf([installTools(missing), compilers.then(meanwhile)]));
}

async function installPackages() {
  if (packagesMatchLockfile()) return;
  progress("Installing npm packages...");
  await run(
    "npm",
    ["ci", "--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"],
    { quiet: true },
  );
}

/** Compares the lockfile with npm's own record of node_modules, so an install by hand counts too. */
function packagesMatchLockfile() {
  const record = "node_modules/.package-lock.json";
  if (!existsSync(join(root, record))) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn("package-lock.json")).every(([path, { version, optional }]) => {
    const found = installed[path];
    return found ? found.version === version : optional || !path.includes("node_modules/");
  });
}

/**
 * @param {string} lockfile
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
function packagesIn(lockfile) {
  return JSON.parse(readFileSync(join(root, lockfile), "utf8")).packages;
}

async function installTarget() {
  const libraries = outputOf("rustc", ["--print", "target-libdir", "--target", WASM_TARGET]);
  if (libraries !== undefined && existsSync(libraries)) return;
  if (outputOf("rustup", ["--version"]) === undefined) {
    throw new Failure(`Keymoot needs Rust's ${WASM_TARGET} target: install Rust from https://rustup.rs.`);
  }
  progress(`Adding Rust's ${WASM_TARGET} target...`);
  await run("rustup", ["target", "add", WASM_TARGET], { quiet: true });
}

/** @param {typeof tools} missing */
async function installTools(missing) {
  mkdirSync(cache, { recursive: true });
  const scratch = mkdtempSync(join(cache, "build-"));
  // The tools run for seconds and compile for a minute, so nothing is optimised, not even their C.
  const env = {
    CARGO_TARGET_DIR: scratch,
    CARGO_INCREMENTAL: "0",
    CARGO_PROFILE_DEV_DEBUG: "false",
    CARGO_PROFILE_DEV_DEBUG_ASSERTIONS: "false",
  };
  try {
    for (const { crate, bin, version, home } of missing) {
      progress(`Compiling ${crate} ${version} into ${cache} (first run only)...`);
      const args = ["install", `${crate}@${version}`, "--bin", bin, "--root", home, "--debug", "--locked"];
      await run("cargo", args, { env, quiet: true });
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** The version of a crate in Cargo.lock. @param {string} crate */
function lockedVersion(crate) {
  const lockfile = readFileSync(join(root, "Cargo.lock"), "utf8");
  const version = new RegExp(`^name = "${crate}"\\r?\\nversion = "(.+)"`, "m").exec(lockfile)?.[1];
  if (version === undefined) throw new Error(`Cargo.lock does not list ${crate}`);
  return version;
}

/**
 * Like `Promise.all`, but a failure waits for the other steps, so that no child process outlives us.
 *
 * @param {Promise<unknown>[]} steps
 */
async function allOf(steps) {
  await Promise.allSettled(steps);
  await Promise.all(steps);
}
