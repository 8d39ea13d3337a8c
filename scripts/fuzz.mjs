// npm run fuzz -- [--seconds N] [--sanitizer address] [TARGET...]
//
// Runs the targets in fuzz/ in turn, on one core. It needs `cargo install cargo-fuzz` and a C++ compiler.

import { copyFileSync, mkdirSync } from "node:fs";
import { setPriority } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Failure, main, outputOf, progress, root, run } from "./run.mjs";

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { seconds: { type: "string", default: "15" }, sanitizer: { type: "string", default: "none" } },
    allowPositionals: true,
  });
  const all = outputOf("cargo", ["fuzz", "list"])?.split("\n");
  if (!all) throw new Failure("Fuzzing needs cargo-fuzz: run `cargo install cargo-fuzz`.");
  if (!positionals.every((name) => all.includes(name)))
    throw new Failure(`The targets are: ${all.join(", ")}.`);
  // libFuzzer would take anything else to mean no limit.
  if (!/^[1-9]\d*$/.test(values.seconds)) throw new Failure("--seconds must be a whole number, 1 or more.");

  setPriority(19);
  // So that it is the product's versions of the libraries that are fuzzed.
  copyFileSync(join(root, "Cargo.lock"), join(root, "fuzz/Cargo.lock"));
  const cargo = values.sanitizer === "none" ? ["fuzz"] : ["+nightly", "fuzz"];
  // Tracing comparisons would slow the arithmetic manyfold, and the seeds hold every magic number already.
  const build = ["--sanitizer", values.sanitizer, "--no-trace-compares", "--codegen-units", "16"];
  const limits = [`-max_total_time=${values.seconds}`, "-timeout=60", "-malloc_limit_mb=256"];
  /** @type {string[]} */
  const failed = [];
  for (const target of positionals.length > 0 ? positionals : all) {
    const corpus = join(root, "fuzz/corpus", target);
    mkdirSync(corpus, { recursive: true });
    progress(`Fuzzing ${target}...`);
    const env = {
      KEYMOOT_CORPUS: corpus,
      RUSTC_WRAPPER: join(root, "fuzz/rustc.mjs"),
      CARGO_BUILD_JOBS: "1",
      CARGO_TERM_QUIET: "true",
    };
    const args = [
      ...cargo,
      "run",
      ...build,
      target,
      "--",
      ...limits,
      "-verbosity=0",
      "-print_funcs=0",
      "-print_final_stats=1",
    ];
    await run("cargo", args, { env }).catch(() => failed.push(target));
  }
  if (failed.length > 0) throw new Failure(`Failed: ${failed.join(", ")}. Any inputs are in fuzz/artifacts.`);
});
