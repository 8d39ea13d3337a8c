import { nextTask } from "#platform";

const TURN_MS = 8;

let turnEnds = 0;

/**
 * Whether long loops on this thread have run for long enough that others should get a turn. Awaiting
 * promises that are settled already gives none: a page would not be drawn, nor a socket read.
 */
export function turnIsOver(): boolean {
  return performance.now() > turnEnds;
}

/** Lets the event loop run, and then starts a new turn. */
export async function nextTurn(): Promise<void> {
  await nextTask();
  turnEnds = performance.now() + TURN_MS;
}
