import { coreCount } from "@keymoot/sdk/internal";

/** Each thread has a heap of its own, and more would not fit in the command's 300 MB. */
const MAX_THREADS = 3;

export function recordThreads(): number {
  return Math.min(coreCount(), MAX_THREADS);
}
