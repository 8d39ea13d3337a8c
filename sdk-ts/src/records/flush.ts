// When a batch that is not full ends anyway.

import { onAbort } from "../net/abort.ts";

/** The longest that a timer can be set for. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export const DEFAULT_FLUSH_MS = 2000;

/**
 * Timed flushes alone must never fill a file. So once half of its batches are used, the delay doubles
 * with every further thirty-second: at the default, the second half lasts for over sixty years.
 */
export function flushDelay(baseMs: number, batches: number, maxBatches: number): number {
  const doublings = Math.max(0, Math.floor((32 * batches) / maxBatches) - 15);
  return Math.min(baseMs * 2 ** doublings, MAX_DELAY_MS);
}

/** A timer that interrupts a wait. `Promise.race` would keep every past wait alive until it rang. */
export class Alarm {
  rung = false;
  readonly #signal: AbortSignal | undefined;
  #timer?: ReturnType<typeof setTimeout>;
  #wake = (): void => {};
  readonly #stopListening: () => void;

  /** `signal` interrupts a wait too. */
  constructor(signal?: AbortSignal) {
    this.#signal = signal;
    this.#stopListening = onAbort(signal, () => this.#wake());
  }

  /** Does nothing if the alarm is set already. */
  set(delayMs: number): void {
    this.#timer ??= setTimeout(() => {
      this.rung = true;
      this.#wake();
    }, delayMs);
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.rung = false;
  }

  /** What `pending` gives, or nothing if the wait is interrupted. */
  wait<T>(pending: Promise<T>): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      this.#wake = () => resolve(undefined);
      pending.then(resolve, reject);
      if (this.rung || this.#signal?.aborted) this.#wake();
    });
  }

  close(): void {
    this.clear();
    this.#stopListening();
  }
}
