import { DateTime } from "luxon";
import { invalid } from "./errors.ts";
import { DAY_MS, parseOffset, zoneNamed } from "./zone.ts";

const MAX_TIME_LENGTH = 80;
const MAX_QUOTED_LENGTH = 40;
const MAX_CACHED_DATES = 50_000;

const MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}";
const DATES = [
  String.raw`\d{4}[-/.]\d\d?[-/.]\d\d?`,
  String.raw`\d{8}(?=T)`,
  String.raw`\d\d?[-/ ]${MONTH}[-/ ]\d{4}`,
  String.raw`${MONTH} \d\d?,? \d{4}`,
  // Matched only to be refused with a message of its own.
  String.raw`\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?`,
];
const WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?";
const CLOCK = String.raw`(\d\d|\d(?=:|\s?[ap]m))(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?(?:\s?([ap])m)?`;
const ZONE = String.raw`([a-z]{1,5}|(?:utc|gmt)?[+-][\d:]{1,5})(?: utc|\[[\w/+-]+\])?`;
const DATE_TIME = new RegExp(
  String.raw`^${WEEKDAY}(${DATES.join("|")})(?:(?:[T_:]|,?\s+)${CLOCK}\s*(?:${ZONE})?|\s?(z|utc|gmt))?$`,
  "i",
);

/** Seconds and milliseconds from 1973, microseconds and nanoseconds from 2001, all until 2286. */
const EPOCH = /^([1-9](?:\d{8,9}|\d{11,12}|\d{15}|\d{18}))(?:\.(\d+))?$/;
/** A date with no separators, perhaps with hours and minutes, perhaps with seconds. */
const COMPACT_DATE = /^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?$/;

const EXAMPLE = "2026-03-01T14:05:00Z";

/**
 * Reads a time as whole milliseconds since the epoch, floored. `zone` applies if the text carries none.
 * A time that has no single meaning is refused. docs/input.md lists the forms.
 */
export function parseTime(text: string, zone?: string): number {
  const known = lastSecond && lastSecond.zone === zone ? withinSecond(text, lastSecond) : undefined;
  if (known !== undefined) return known;
  const time = parseAnyTime(text, zone);
  const [, before, after] = ISO_SECOND.exec(text) ?? [];
  if (before !== undefined && after !== undefined)
    lastSecond = { before, after, zone, start: Math.floor(time / 1000) * 1000 };
  return time;
}

/** A time's text on each side of its fraction. */
const ISO_SECOND = /^(\d{4}-\d\d-\d\d[T ](?!24)\d\d:\d\d:\d\d\.)\d{1,9}(Z?|[+-]\d\d:\d\d)$/;

interface Second {
  before: string;
  after: string;
  zone: string | undefined;
  start: number;
}

/** In a busy file, most times differ from the one before them in their fraction alone. */
let lastSecond: Second | undefined;

function withinSecond(text: string, { before, after, start }: Second): number | undefined {
  const digits = text.length - before.length - after.length;
  if (digits < 1 || digits > 9 || text.slice(0, before.length) !== before || !text.endsWith(after))
    return undefined;
  let ms = 0;
  for (let at = 0; at < Math.max(digits, 3); at++) {
    const digit = at < digits ? text.charCodeAt(before.length + at) - 48 : 0;
    if (digit < 0 || digit > 9) return undefined;
    if (at < 3) ms = ms * 10 + digit;
  }
  return start + ms;
}

function parseAnyTime(text: string, zone: string | undefined): number {
  const time = text.trim();
  if (time === "") throw invalid(`The time is missing. Write one such as ${EXAMPLE}.`);
  const match = time.length <= MAX_TIME_LENGTH ? DATE_TIME.exec(time) : null;
  if (!match) return parseEpoch(time);

  const wallClock = midnightOf(match[1] as string, time) + timeOfDay(match);
  if (Number.isNaN(wallClock)) throw refused(time, "does not exist. Correct the date or the time of day.");

  const suffix = match[7] ?? match[8];
  if (suffix !== undefined) {
    const offset = parseOffset(suffix);
    if (offset !== undefined) return wallClock - offset;
    throw invalid("The time ends in an unclear zone. Write Z, UTC or an offset such as +02:00 in its place.");
  }
  if (zone === undefined) {
    throw refused(
      time,
      "has no zone. Add Z or an offset to it, or pass --tz, as in --tz UTC or --tz Europe/Paris.",
    );
  }
  const instant = zoneNamed(zone)(wallClock);
  if (typeof instant === "number") return instant;
  throw refused(
    time,
    `is ${instant} when the clocks change in ${zone}. Add its offset, or give --tz a fixed offset.`,
  );
}

/** Whether the text has the shape of a time, be it a valid one or not. */
export function looksLikeTime(text: string): boolean {
  return (
    text.length <= MAX_TIME_LENGTH && (DATE_TIME.test(text) || EPOCH.test(text) || COMPACT_DATE.test(text))
  );
}

function parseEpoch(time: string): number {
  const [, whole, fraction] = EPOCH.exec(time) ?? [];
  if (COMPACT_DATE.test(time)) {
    throw refused(time, `could be a date or a count since 1970. Write it like ${EXAMPLE}.`);
  }
  if (whole === undefined) {
    throw invalid(
      /^[-+]?\d[\d.,e+]*$/i.test(time)
        ? `The time is a number whose unit is unclear. Write epoch seconds or milliseconds from 1973 on, or a time like ${EXAMPLE}.`
        : `The value is not a time. Write it like ${EXAMPLE} or as epoch seconds; for a record, check --time-field.`,
    );
  }
  // Cutting digits floors exactly, where multiplying a fraction would not.
  return whole.length <= 10 ? Number(whole) * 1000 + fractionMs(fraction) : Number(whole.slice(0, 13));
}

const midnights = new Map<string, number>();

/** The start of a date as if in UTC, or NaN. The calendar library sees each date once, as it is slow. */
function midnightOf(date: string, time: string): number {
  let midnight = midnights.get(date);
  if (midnight === undefined) {
    if (/^\d\d?[-/.]\d/.test(date)) {
      throw refused(
        time,
        `is ambiguous in its order of day and month. Put a four-digit year first, as in ${EXAMPLE}.`,
      );
    }
    midnight = parseDate(date).toMillis();
    if (midnights.size >= MAX_CACHED_DATES) midnights.clear();
    // The key is copied because a slice would keep the whole chunk it came from alive.
    midnights.set(Buffer.from(date).toString(), midnight);
  }
  return midnight;
}

function parseDate(date: string): DateTime {
  const options = { zone: "utc", locale: "en-US" };
  const numbers = /^(\d{4})\D?(\d\d?)\D?(\d\d?)$/.exec(date);
  if (numbers) {
    const [, year, month, day] = numbers.map(Number);
    return DateTime.fromObject({ year, month, day }, options);
  }
  const words = date.replace(/[-/, ]+/g, " ").replace(/\bsept\b/i, "Sep");
  const month = /[a-z]{4}/i.test(words) ? "MMMM" : "MMM";
  return DateTime.fromFormat(words, /^\d/.test(words) ? `d ${month} yyyy` : `${month} d yyyy`, options);
}

/** Milliseconds since midnight, or NaN. */
function timeOfDay(match: RegExpExecArray): number {
  let hour = leadingDigits(match[2], 2);
  const minute = leadingDigits(match[3], 2);
  const second = leadingDigits(match[4], 2);
  const half = match[6];
  if (half !== undefined) {
    if (hour < 1 || hour > 12) return Number.NaN;
    hour = (hour % 12) + (half.toLowerCase() === "p" ? 12 : 0);
  }
  const ms = ((hour * 60 + minute) * 60 + second) * 1000 + fractionMs(match[5]);
  // ISO 8601 allows 24:00 for the end of a day.
  return minute < 60 && second < 60 && ms <= DAY_MS ? ms : Number.NaN;
}

function fractionMs(digits = ""): number {
  return leadingDigits(digits, 3) * (digits.length === 1 ? 100 : digits.length === 2 ? 10 : 1);
}

/** The value of up to `count` digits. Several times faster than Number(), and this runs for every record. */
function leadingDigits(digits: string | undefined, count: number): number {
  let value = 0;
  for (let at = 0; digits && at < count && at < digits.length; at++)
    value = value * 10 + digits.charCodeAt(at) - 48;
  return value;
}

/** Only for text that has the shape of a time: anything else could be confidential. */
function refused(time: string, reason: string): Error {
  return invalid(`The time ${time.length <= MAX_QUOTED_LENGTH ? `"${time}" ` : ""}${reason}`);
}
