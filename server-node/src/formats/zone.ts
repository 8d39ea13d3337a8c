import { IANAZone } from "luxon";
import { invalid } from "./errors.ts";

export const DAY_MS = 86_400_000;
const MAX_CACHED_DAYS = 50_000;

/**
 * Maps a reading of the zone's clocks, given as if it were UTC, to an instant. Clocks that change skip some
 * readings and repeat others.
 */
export type Zone = (wallClock: number) => number | "skipped" | "repeated";

const zones = new Map<string, Zone>();

/** The zone with an IANA name, or UTC, or a fixed offset. */
export function zoneNamed(name: string): Zone {
  let zone = zones.get(name);
  if (!zone) {
    const offset = parseOffset(name.trim());
    zone = offset === undefined ? ianaZone(name.trim()) : (wallClock) => wallClock - offset;
    zones.set(name, zone);
  }
  return zone;
}

/** Milliseconds ahead of UTC for Z, UTC, GMT, +02, -0530, +05:30 or UTC+2. */
export function parseOffset(text: string): number | undefined {
  if (text === "Z" || /^(z|utc?|gmt)$/i.test(text)) return 0;
  const match = /^(?:utc|gmt)? ?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?$/i.exec(text);
  // +130 could be an hour and a half or a damaged +13:00.
  if (!match || /[+-]\d{3}$/.test(text)) return undefined;
  return (match[1] === "-" ? -60_000 : 60_000) * (Number(match[2]) * 60 + Number(match[3] ?? 0));
}

/** The offsets on either side of the clock change nearest to some day. They are equal if there is none. */
interface Change {
  before: number;
  after: number;
  at: number;
}

function ianaZone(name: string): Zone {
  // The runtime accepts abbreviations, but picks one of their meanings: to it, BST is Bangladesh.
  const rules = /^[a-z]{1,3}$/i.test(name) ? undefined : IANAZone.create(name);
  if (!rules?.isValid) {
    throw invalid(
      `"${name}" does not name one time zone. Give --tz a name such as Europe/Paris, UTC, or an offset such as +05:30.`,
    );
  }
  // Asking the zone database costs microseconds, so it is asked about days and not about records.
  const changes = new Map<number, Change>();
  return (wallClock) => {
    const day = Math.floor(wallClock / DAY_MS);
    let change = changes.get(day);
    if (!change) {
      if (changes.size >= MAX_CACHED_DAYS) changes.clear();
      change = changeBetween(rules, (day - 1) * DAY_MS, (day + 2) * DAY_MS);
      changes.set(day, change);
    }
    const fitsBefore = wallClock - change.before < change.at;
    const fitsAfter = wallClock - change.after >= change.at;
    if (fitsBefore === fitsAfter) return fitsBefore ? "repeated" : "skipped";
    return wallClock - (fitsBefore ? change.before : change.after);
  };
}

/** Bisects to the second. No zone changes its clocks twice in three days. */
function changeBetween(rules: IANAZone, from: number, to: number): Change {
  const offsetAt = (instant: number) => Math.round(rules.offset(instant) * 60_000);
  const before = offsetAt(from);
  const after = offsetAt(to);
  let [low, high] = [from, to];
  while (before !== after && high - low > 1000) {
    const middle = low + Math.floor((high - low) / 2000) * 1000;
    if (offsetAt(middle) === before) low = middle;
    else high = middle;
  }
  return { before, after, at: high };
}
