// What the user must have installed, because we cannot install it for them.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure, outputOf, root } from "./run.mjs";

const BUILD_TOOLS =
  process.platform === "darwin"
    ? "run `xcode-select --install`"
    : "install your system's build tools, such as with `sudo apt install build-essential`";

/** Throws a {@link Failure} with one line for each missing prerequisite, saying how to get it. */
export function checkPrerequisites() {
  const problems = [nodeProblem(), rustProblem(), toolProblem("cc"), toolProblem("ar")].filter(Boolean);
  if (problems.length > 0) throw new Failure(problems.join("\n"));
}

function nodeProblem() {
  const needed = JSON.parse(readFileSync(join(root, "package.json"), "utf8")).engines.node.replace(">=", "");
  if (isAtLeast(process.versions.node, needed)) return undefined;
  return `Keymoot needs Node ${needed} or later, not ${process.versions.node}: get it from https://nodejs.org.`;
}

function rustProblem() {
  const needed = /^rust-version = "(.+)"/m.exec(readFileSync(join(root, "Cargo.toml"), "utf8"))?.[1] ?? "1";
  const found = outputOf("rustc", ["--version"])?.split(" ")[1];
  if (found === undefined || outputOf("cargo", ["--version"]) === undefined) {
    return outputOf("rustup", ["--version"]) === undefined
      ? "Keymoot needs Rust: install it from https://rustup.rs, then open a new shell."
      : "Keymoot needs a Rust toolchain: run `rustup default stable`.";
  }
  if (isAtLeast(found, needed)) return undefined;
  return `Keymoot needs Rust ${needed} or later, not ${found}: run \`rustup update stable && rustup default stable\`.`;
}

/** @param {"cc" | "ar"} tool */
function toolProblem(tool) {
  // BSD's ar has no flag that merely succeeds, so ask the shell.
  if (outputOf("/bin/sh", ["-c", `command -v ${tool}`]) !== undefined) return undefined;
  const role = { cc: "a C compiler and linker", ar: "an archiver" }[tool];
  return `Keymoot needs ${role} (\`${tool}\`): ${BUILD_TOOLS}.`;
}

/** Compares dotted version numbers. @param {string} found @param {string} needed */
function isAtLeast(found, needed) {
  return found.localeCompare(needed, "en", { numeric: true }) >= 0;
}
