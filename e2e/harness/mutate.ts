// Seeded changes to well-formed input. For a longer search, set KEYMOOT_MUTATIONS.

import { createHash } from "node:crypto";

export const ROUNDS = Number(process.env.KEYMOOT_MUTATIONS ?? 40);
const STRANGE = [
  null,
  true,
  0,
  -1,
  0.5,
  2 ** 32,
  2 ** 53,
  NaN,
  "",
  "\x1b[2J",
  new Uint8Array(),
  new Date(0),
  [],
  {},
];
/** The words of an error that was caught, but never meant. */
export const ACCIDENT =
  /Cannot read|is not (a function|iterable)|unreachable|out of bounds|recursive use|internal error/;

/** Gives whole numbers below a limit. */
export function seeded(seed: string) {
  let count = 0;
  return (limit) => createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32LE() % limit;
}

/** `value`, with one change somewhere inside it. */
export function mutated(value, below) {
  const pick = (list) => list[below(list.length)];
  const keys = value?.constructor === Object || Array.isArray(value) ? Object.keys(value) : [];
  if (keys.length > 0 && below(8) > 0) {
    const key = pick(keys);
    return Object.assign(structuredClone(value), { [key]: mutated(value[key], below) });
  }
  if (below(3) === 0) return pick([...STRANGE, undefined, [value]]);
  if (typeof value === "number") return value + pick([-1, 1, 1000]);
  if (!value?.length || !value.slice) return pick(STRANGE);
  const at = below(value.length);
  if (below(3) === 0) return value.slice(0, at);
  if (typeof value === "string") return value.slice(0, at) + pick(["0", "z", "é", '"']) + value.slice(at + 1);
  return Array.isArray(value) ? [...value, value[at]] : value.with(at, value[at] ^ (1 << below(8)));
}
