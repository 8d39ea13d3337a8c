import type { Selection, Span } from "../../wasm/keymoot.js";
import { KeymootError } from "../errors.ts";
import { END_OF_TIME } from "../text.ts";

/** A `Date`, milliseconds since 1970, or an ISO 8601 time with its offset, such as `2026-03-01T14:00Z`. */
export type Time = Date | number | string;

/** Which records to read: by time, by number, or with neither, all. Both ranges are half-open. */
export interface RangeOptions {
  from?: Time;
  to?: Time;
  /** Records are numbered from 0. */
  range?: readonly [start: number, end: number];
}

const ISO_TIME = /^(\d{4}-\d\d-(\d\d))T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

/** Whole milliseconds, rounded down. `what` names the value in the error. */
export function toMilliseconds(time: unknown, what: () => string): number {
  const ms = typeof time === "string" ? parseIso(time) : time instanceof Date ? time.getTime() : time;
  if (typeof ms === "number" && Math.abs(ms) <= END_OF_TIME) return Math.floor(ms);
  throw new KeymootError(
    "INVALID_INPUT",
    `${what()} is not a time: give a Date, milliseconds since 1970, or ISO 8601 text with Z or an offset`,
  );
}

/** `Date.parse` alone would guess at a missing zone, and roll 30 February over into March. */
function parseIso(text: string): number {
  const [, date = "", day] = ISO_TIME.exec(text) ?? [];
  return new Date(date).getUTCDate() === Number(day) ? Date.parse(text) : Number.NaN;
}

export function toSelection({ from, to, range }: RangeOptions): Selection {
  const timed = from !== undefined || to !== undefined;
  if (range !== undefined) {
    if (timed) throw new KeymootError("INVALID_INPUT", "select records by time or by number, not both");
    const [start = NaN, last = NaN] = Array.isArray(range) ? range : [];
    const end = typeof last === "number" ? Math.min(last, Number.MAX_SAFE_INTEGER) : NaN;
    if (!Number.isInteger(start) || !Number.isInteger(end) || start < 0 || start > end) {
      throw new KeymootError(
        "INVALID_INPUT",
        "a range is [start, end], in whole numbers, with 0 ≤ start ≤ end",
      );
    }
    return { records: { start, end } };
  }
  if (!timed) return "all";
  const window = toWindow({ from, to });
  return window.from === window.to ? "preamble" : { times: window };
}

/** An end that is not given is no bound. */
export function toWindow({ from = -END_OF_TIME, to = END_OF_TIME }: Pick<RangeOptions, "from" | "to">): Span {
  const window = { from: toMilliseconds(from, () => "`from`"), to: toMilliseconds(to, () => "`to`") };
  if (window.from > window.to)
    throw new KeymootError("INVALID_INPUT", "a time range must not end before it starts");
  return window;
}
