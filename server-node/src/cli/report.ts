// Reports for people and for programs. Whatever a user or a server wrote stays text in both.

import { printable } from "@keymoot/sdk/internal";

export type Cell = string | number | undefined;

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function notice(text: string): void {
  process.stderr.write(`keymoot: ${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  // JSON.stringify escapes only the controls below U+0020.
  const escaped = (c: string): string => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;
  print(JSON.stringify(value, null, 2).replace(/[\x7f-\x9f\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, escaped));
}

/** Aligned columns. Rows with nothing after their first cell are left out. */
export function printTable(rows: Cell[][]): void {
  const cells = rows
    .filter((row) => row.slice(1).some((cell) => cell !== undefined))
    .map((row) => row.map((cell) => printable(String(cell ?? ""))));
  const widths: number[] = [];
  for (const row of cells)
    for (const [i, cell] of row.entries()) widths[i] = Math.min(Math.max(widths[i] ?? 0, cell.length), 80);
  for (const row of cells)
    print(
      row
        .map((cell, i) => cell.padEnd(widths[i] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}
