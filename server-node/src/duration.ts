import { counted } from "@keymoot/sdk/internal";
import ms, { type StringValue } from "ms";

/** Milliseconds, from text such as `90s`, `8h` or `30d`. A bare number has no unit, and is refused. */
export function parseDuration(text: string): number | undefined {
  const duration = /^\d[\d.]* ?[a-z]+$/.test(text) ? Math.round(ms(text as StringValue)) : Number.NaN;
  return duration > 0 && duration <= ms("100y") ? duration : undefined;
}

const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000, millisecond: 1 };

/** Such as "1 hour 30 minutes". It is exact, since it states limits. */
export function formatDuration(duration: number): string {
  let rest = duration;
  const terms = Object.entries(UNITS).flatMap(([unit, size]) => {
    const count = Math.floor(rest / size);
    rest -= count * size;
    return count > 0 ? counted(count, unit) : [];
  });
  return terms.join(" ") || "0 seconds";
}
