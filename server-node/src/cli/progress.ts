import { counted } from "@keymoot/sdk/internal";
import { formatDuration } from "../duration.ts";
import { isTerminal } from "./place.ts";

const REDRAW_MS = 200;

export interface Progress {
  records: number;
  /** From 0 to 1, if the end is known. */
  fraction?: number;
}

/** Runs a job that reports its progress, and shows that on one line of a terminal, unless `output` goes there. */
export async function withProgress<T>(
  output: string | undefined,
  job: (report: (progress: Progress) => void) => Promise<T>,
): Promise<T> {
  if (isTerminal(output) || !process.stderr.isTTY) return job(() => {});
  const started = performance.now();
  let drawn = started;
  const draw = (line: string): void => void process.stderr.write(`\r\x1b[K${line}`);
  try {
    return await job(({ records, fraction }) => {
      const now = performance.now();
      if (now - drawn < REDRAW_MS) return;
      drawn = now;
      const elapsed = now - started;
      const parts = [
        counted(records, "record"),
        `${Math.round((records / elapsed) * 1000).toLocaleString("en-US")} a second`,
      ];
      if (fraction)
        parts.push(
          `${Math.floor(fraction * 100)}%`,
          `${formatDuration(Math.ceil((elapsed / fraction - elapsed) / 1000) * 1000)} left`,
        );
      draw(parts.join(", "));
    });
  } finally {
    draw("");
  }
}
