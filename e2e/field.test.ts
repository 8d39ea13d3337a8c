// blst in real WASM on our field layer, against native blst on its own assembly.

import { createCipheriv, createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { commands } from "@yowasp/clang";
import { beforeAll, describe, expect, test } from "vitest";
import { OPERATIONS, type Operation, Probe } from "../scripts/probe.mjs";

const P = 0x1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaabn;

let wasm: Probe;
let native: Probe;

beforeAll(async () => {
  [wasm, native] = await Promise.all([Probe.wasm(), Probe.native("debug")]);
}, 300_000);

describe("WASM agrees with native blst", { timeout: 60_000 }, () => {
  const counts: Record<Operation, number> = {
    fp_add: 10_000,
    fp_sub: 10_000,
    fp_triple: 3_000,
    fp_times_8: 3_000,
    fp_mul: 10_000,
    fp_square: 10_000,
    fp_from_montgomery: 3_000,
    fp_inverse: 500,
    fp_sqrt: 500,
    fp2_add: 1_000,
    fp2_sub: 1_000,
    fp2_mul: 5_000,
    fp2_square: 5_000,
    fp2_sqrt: 200,
    fp12_mul: 1_000,
    fp12_square: 1_000,
    fp12_cyclotomic_square: 1_000,
    fp12_mul_by_line: 1_000,
    fp12_inverse: 100,
    final_exp: 20,
    hash_to_g1: 50,
    hash_to_g2: 20,
    g1_mul: 50,
    g2_mul: 20,
    miller_loop: 20,
    pairing: 20,
  };

  test.each(Object.entries(counts) as [Operation, number][])("%s, %i cases", (operation, count) => {
    const next = edgeIntegers(operation);
    expectAgreement(operation, count, () => next() % P);
  });

  // blst's decoders reject a coordinate that changes when zero is added to it.
  test("fp_add on any 384 bits", () => {
    expectAgreement("fp_add", 10_000, edgeIntegers("unreduced"));
  });
});

describe.each([
  ["the probe", () => wasm.path],
  ["the product", () => new URL("../sdk-ts/wasm/keymoot_bg.wasm", import.meta.url)],
])("the code of %s", (_, path) => {
  const config = readFileSync(new URL("../.cargo/config.toml", import.meta.url), "utf8");
  const replaced: string[] = config.match(/(?<=--weak=)\w+/g) ?? [];
  let module: Uint8Array<ArrayBuffer>;
  let functions: Map<string, string>;

  beforeAll(async () => {
    module = new Uint8Array(readFileSync(path()));
    functions = await disassemble(module);
  }, 60_000);

  test("has our function in place of each weak one", () => {
    // Rust exports its unmangled functions and C does not, so an export shows which one the linker kept.
    const exported = WebAssembly.Module.exports(new WebAssembly.Module(module)).map(({ name }) => name);
    expect(replaced).toContain("mul_mont_384");
    expect(exported).toEqual(expect.arrayContaining(replaced));
  });

  test("has no select in the field layer, and branches only in loops of public length", () => {
    const ours = [...functions].filter(([name]) => replaced.includes(name) || name.includes("keymoot_field"));
    const using = (instruction: RegExp) =>
      ours.filter(([, code]) => instruction.test(code)).map(([name]) => name);
    const loops = /^(lshift_mod_384|sqr_n_mul_mont_383|vec_select|\w+_fp12)$/;

    expect(ours.length).toBeGreaterThan(replaced.length);
    expect(using(/\t(\w+\.)?select\b/)).toEqual([]);
    expect(using(/\t(br_if|br_table|if)\b/).filter((name) => !loops.test(name))).toEqual([]);
  });
});

function expectAgreement(operation: Operation, count: number, next: () => bigint): void {
  const elements = Array.from({ length: count * OPERATIONS[operation] }, next);
  const cases = Buffer.concat(
    elements.map((n) => Buffer.from(n.toString(16).padStart(96, "0"), "hex").reverse()),
  );
  const [ours, expected] = [wasm.evaluate(operation, cases), native.evaluate(operation, cases)];
  expect(expected.length).toBeGreaterThanOrEqual(48 * count);
  expect(ours.length).toBe(expected.length);

  const hex = (bytes: Buffer, i: number) =>
    bytes.toString("hex", (i * bytes.length) / count, ((i + 1) * bytes.length) / count);
  const wrong = Array.from({ length: count }, (_, i) => i).filter((i) => hex(ours, i) !== hex(expected, i));
  expect(wrong.slice(0, 3).map((i) => hex(cases, i))).toEqual([]);
}

/** A seeded source of 384-bit integers that favours those which stretch carries and final subtractions. */
function edgeIntegers(seed: string): () => bigint {
  const stream = createCipheriv("aes-256-ctr", createHash("sha256").update(seed).digest(), Buffer.alloc(16));
  return () => {
    const bytes = stream.update(Buffer.alloc(56));
    const small = BigInt(bytes.readUInt8(49) % 4);
    const power = (offset: number) => 1n << BigInt(bytes.readUInt16LE(offset) % 384);
    const edges = [
      small,
      P - 1n - small,
      P + small,
      P / 2n + small,
      power(50) - small,
      P - power(50),
      power(50) - power(52),
      (1n << 380n) - power(50),
    ];
    const uniform = BigInt(`0x${bytes.toString("hex", 0, 48)}`);
    return BigInt.asUintN(384, edges[bytes.readUInt8(48) % 12] ?? uniform);
  };
}

/** The text of each function in a module, by name. */
async function disassemble(module: Uint8Array): Promise<Map<string, string>> {
  const chunks: Uint8Array[] = [];
  await commands.objdump(
    ["--disassemble", "--no-show-raw-insn", "module.wasm"],
    { "module.wasm": module },
    { stdout: (bytes) => bytes && chunks.push(bytes.slice()), fetchProgress: () => {} },
  );
  const listings = Buffer.concat(chunks)
    .toString()
    .split(/^[0-9a-f]{8} </m);
  return new Map(listings.slice(1).map((listing) => [listing.slice(0, listing.indexOf(">:\n")), listing]));
}
