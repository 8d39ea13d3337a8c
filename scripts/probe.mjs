// Builds and drives rust-core/field/examples/probe.rs, which runs bare blst operations natively or in
// WASM. Tests compare the two, and benchmarks time them. rust-core/wasm/examples/powers.rs is driven alike.

import assert from "node:assert";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { root, run } from "./run.mjs";
import { WASM_TARGET } from "./setup.mjs";
import { wasmBuildArgs } from "./wasm.mjs";

/** How many elements of F_p, of 48 bytes each, make one case of each operation. */
export const OPERATIONS = {
  fp_add: 2,
  fp_sub: 2,
  fp_triple: 1,
  fp_times_8: 1,
  fp_mul: 2,
  fp_square: 1,
  fp_from_montgomery: 1,
  fp_inverse: 1,
  fp_sqrt: 1,
  fp2_add: 4,
  fp2_sub: 4,
  fp2_mul: 4,
  fp2_square: 2,
  fp2_sqrt: 2,
  fp12_mul: 24,
  fp12_square: 12,
  fp12_cyclotomic_square: 12,
  fp12_mul_by_line: 18,
  fp12_inverse: 12,
  final_exp: 12,
  hash_to_g1: 1,
  hash_to_g2: 1,
  g1_mul: 1,
  g2_mul: 1,
  miller_loop: 1,
  pairing: 1,
};

/** @typedef {keyof typeof OPERATIONS} Operation */
/** @typedef {(request: Buffer) => { response: Buffer, milliseconds: number }} Respond */
/**
 * @typedef {{
 *   memory: WebAssembly.Memory,
 *   probe_buffer(length: number): number,
 *   probe_respond(): number,
 * }} Exports
 */

const targetDir = resolve(root, process.env.CARGO_TARGET_DIR || "target");
const CRATES = { probe: "keymoot-field", powers: "keymoot-wasm" };
/** @param {keyof typeof CRATES} name */
const cargoBuild = (name) => ["build", "-p", CRATES[name], "--example", name, "--target-dir", targetDir];

export class Probe {
  #respond;

  /** @param {string} path The compiled probe. @param {Respond} respond */
  constructor(path, respond) {
    this.path = path;
    this.#respond = respond;
  }

  /** blst in WASM on our field layer, compiled as the product is. @param {keyof typeof CRATES} [name] */
  static async wasm(name = "probe") {
    await run("cargo", [...cargoBuild(name), ...wasmBuildArgs], { quiet: true });
    const path = join(targetDir, WASM_TARGET, `release/examples/${name}.wasm`);
    // The core declares wasm-bindgen's imports, and no probe calls one.
    const unused = new Proxy({}, { get: (_, name) => () => assert.fail(`${String(name)} was called`) });
    const { instance } = await WebAssembly.instantiate(
      readFileSync(path),
      new Proxy({}, { get: () => unused }),
    );
    const { memory, probe_buffer, probe_respond } = /** @type {Exports} */ (instance.exports);
    /** @param {number} length */
    const buffer = (length) => {
      const address = probe_buffer(length); // This may grow the memory, so it comes first.
      return new Uint8Array(memory.buffer, address, length);
    };
    return new Probe(path, (request) => {
      buffer(request.length).set(request);
      const start = performance.now();
      const length = probe_respond();
      const milliseconds = performance.now() - start;
      return { response: Buffer.from(buffer(length)), milliseconds };
    });
  }

  /**
   * Native blst on its own assembly.
   *
   * @param {"release" | "debug"} [profile] A debug build shares `cargo test`'s work, but is not for timing.
   */
  static async native(profile = "release") {
    await run("cargo", [...cargoBuild("probe"), "--profile", profile === "debug" ? "dev" : profile], {
      quiet: true,
    });
    const path = join(targetDir, profile, "examples/probe");
    return new Probe(path, (input) => {
      const { status, error, stdout, stderr } = spawnSync(path, { input, maxBuffer: Infinity });
      if (status !== 0) throw new Error(`The native probe failed: ${error ?? stderr}`);
      return { response: stdout, milliseconds: Number(stderr.toString()) };
    });
  }

  /**
   * The results of an operation on each case, back to back.
   *
   * @param {Operation} operation
   * @param {Uint8Array} cases Little-endian elements of F_p in Montgomery form, back to back.
   */
  evaluate(operation, cases) {
    return this.#respond(request(operation, 1, cases)).response;
  }

  /**
   * The milliseconds that one pass over `cases` takes.
   *
   * @param {string} operation
   * @param {Uint8Array} cases
   */
  clock(operation, cases) {
    return this.#respond(request(operation, 1, cases)).milliseconds;
  }

  /**
   * The microseconds that one operation takes, in the fastest of several runs of at least 30 ms. The
   * earlier runs give V8 time to optimise.
   *
   * @param {Operation} operation
   */
  time(operation) {
    const operands = Buffer.alloc(48 * OPERATIONS[operation], "\x17\xa5\x3c\x09", "latin1");
    /** @param {number} repeats */
    const once = (repeats) => this.#respond(request(operation, repeats, operands)).milliseconds;
    /** @param {number} repeats */
    const fastest = (repeats) => Math.min(...Array.from({ length: 7 }, () => once(repeats)));

    let repeats = 16;
    while (once(repeats) < 30) repeats *= 2;
    // The difference leaves out what a request costs only once, such as deriving its points.
    return (1000 * (fastest(repeats + 1) - fastest(1))) / repeats;
  }
}

/** @param {string} operation @param {number} repeats @param {Uint8Array} cases */
function request(operation, repeats, cases) {
  return Buffer.concat([Buffer.from(`${operation} ${repeats}\n`), cases]);
}
