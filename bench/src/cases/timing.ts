// Whether time depends on secrets, by the method of dudect (Reparaz, Balasch and Verbauwhede, 2017).
// docs/security.md says what this can and cannot show.

import { randomBytes, randomInt } from "node:crypto";
import { atLeast, atMost, type Row } from "../lib/row.ts";
import { OPERATIONS, Probe } from "../lib/unit.ts";

/** Above this, dudect reports a leak. */
const LEAK = 10;
/** The slowest measurements are mostly interruptions, so the test is repeated with only these fractions. */
const CROPS = [0.25, 0.5, 0.75, 0.9, 0.99, 1];
/** The byte that fills each fixed class: zero, and the largest value that the random class can have. */
const FIXED = [0x00, 0xff];
const RANDOM = FIXED.length;
/** The measurements whose inputs are made together, so that making them is no part of any. */
const ROUND = 60;

const FIELD = [
  "fp_add",
  "fp_sub",
  "fp_triple",
  "fp_times_8",
  "fp_mul",
  "fp_square",
  "fp_from_montgomery",
  "fp_inverse",
  "fp2_mul",
  "fp2_square",
  "fp12_mul",
  "fp12_square",
  "fp12_cyclotomic_square",
  "fp12_mul_by_line",
] as const;
const POWERS = [
  "g1_table",
  "g1_small_table",
  "g1_affine_table",
  "g2_table",
  "gt_table",
  "ristretto_table",
  "gt_pow",
];

interface Subject {
  name: string;
  clock(input: Uint8Array): number;
  /** One measurement takes `count` values of `width` bytes. */
  width: number;
  count: number;
  budgetMs: number;
}

export async function timing(): Promise<Row[]> {
  const [fieldProbe, powersProbe] = [await Probe.wasm(), await Probe.wasm("powers")];
  // One field operation is too short for the clock, so a measurement has 96 operands.
  const field = (name: string, operands: number): Subject => ({
    name,
    clock: (input) => fieldProbe.clock(name, input),
    width: 48,
    count: operands * Math.floor(96 / operands),
    budgetMs: 1000,
  });
  const power = (name: string): Subject => ({
    name,
    clock: (input) => powersProbe.clock(name, input),
    width: 32,
    count: 1,
    budgetMs: 4000,
  });

  const controls = [field("leaky_fp_mul", 2), power("leaky_g1_table")].map((control) => {
    const { t } = examine(control);
    if (!(t > LEAK))
      throw new Error(`${control.name} went unnoticed (|t| = ${t.toFixed(1)}): this machine is too noisy`);
    return atLeast(`timing: the control ${control.name}`, t, "|t|", LEAK);
  });
  const subjects = [...FIELD.map((name) => field(name, OPERATIONS[name])), ...POWERS.map(power)];
  const results = subjects.map((subject) => ({ ...subject, ...examine(subject) }));
  return [
    ...controls,
    ...results.map(({ name, t, measured }) =>
      atMost(`timing: ${name}, ${measured} measurements`, t, "|t|", LEAK),
    ),
  ];
}

/** The largest |t| between the random class and either fixed one, under any crop. */
function examine(subject: Subject): { t: number; measured: number } {
  // V8 optimises the code meanwhile, and the first call builds any table.
  measure(subject, subject.budgetMs / 8);
  const times = measure(subject, subject.budgetMs);
  const sorted = Float64Array.from(times.flat()).sort();
  const scores = CROPS.flatMap((crop) => {
    const limit = sorted[Math.floor(crop * (sorted.length - 1))] as number;
    const kept = times.map((one) => one.filter((time) => time <= limit));
    return FIXED.map((_, fixed) => Math.abs(welch(kept[fixed] as number[], kept[RANDOM] as number[])));
  });
  // A crop that leaves a class empty has no score. A leak as plain as that shows under a wider one.
  return { t: Math.max(...scores.filter((score) => !Number.isNaN(score))), measured: sorted.length };
}

/** Each class's times. They are taken in random order, so that the machine's drift falls on all alike. */
function measure({ clock, width, count }: Subject, budgetMs: number): number[][] {
  const times = Array.from({ length: RANDOM + 1 }, (): number[] => []);
  const size = width * count;
  for (const end = performance.now() + budgetMs; performance.now() < end; ) {
    const pool = randomBytes(ROUND * size);
    const round = Array.from({ length: ROUND }, (_, i) => ({
      group: randomInt(times.length),
      input: pool.subarray(i * size, (i + 1) * size),
    }));
    for (const { group, input } of round) if (group !== RANDOM) input.fill(FIXED[group] as number);
    // With its top four bits clear, a value is below p, and an exponent below either group's order.
    for (let top = width - 1; top < pool.length; top += width) pool[top] = (pool[top] as number) & 0x0f;
    const taken = round.map(({ input }) => clock(input));
    for (const [i, { group }] of round.entries()) times[group]?.push(taken[i] as number);
  }
  return times;
}

/** Welch's t statistic. */
function welch(a: number[], b: number[]): number {
  const moments = (values: number[]): { mean: number; error: number } => {
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
    return { mean, error: squares / (values.length - 1) / values.length };
  };
  const [x, y] = [moments(a), moments(b)];
  return (x.mean - y.mean) / Math.sqrt(x.error + y.error);
}
