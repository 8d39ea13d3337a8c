import ms, { type StringValue } from "ms";

/** Milliseconds, from text such as `90s`, `8h` or `30d`. A bare number has no unit, and is refused. */
export function parseDuration(text: string): number | undefined {
  const duration = /^\d[\d.]* ?[a-z]+$/.test(text) ? Math.round(ms(text as StringValue)) : Number.NaN;
  return duration > 0 && duration <= ms("100y") ? duration : undefined;
}

export function formatDuration(duration: number): string {
  return ms(duration, { long: true });
}
