// Small pieces of text that messages and reports share.

import type { Span } from "../wasm/keymoot.js";

/** The range of a `Date`, which stands for "no bound" at either end of a window. */
export const END_OF_TIME = 8.64e15;

export function formatTime(time: number): string {
  return new Date(time).toISOString().replace(".000Z", "Z");
}

export function formatSpan({ from, to }: Span): string {
  if (from <= -END_OF_TIME) return to >= END_OF_TIME ? "all times" : `before ${formatTime(to)}`;
  return to >= END_OF_TIME ? `${formatTime(from)} onwards` : `${formatTime(from)} to ${formatTime(to)}`;
}

export function contains(outer: Span, inner: Span): boolean {
  return outer.from <= inner.from && inner.to <= outer.to;
}

/** Someone else's text, with whatever could steer a terminal or forge a line spelled out. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (c) => `\\u{${c.charCodeAt(0).toString(16)}}`,
  );
}

/** "1 record", "2 records". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? noun : plural}`;
}

export function nameServers(ids: number[]): string {
  return `${ids.length === 1 ? "server" : "servers"} ${ids.join(", ")}`;
}
