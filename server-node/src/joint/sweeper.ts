// Every byte on a lane leaves a few short-lived buffers behind. V8 answers each 64 MB of those with a full
// collection, which costs more than the traffic. A minor one frees them in a fraction of a millisecond.

import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const SWEEP_BYTES = 2 << 20;

let collect: ((options: { type: "minor" }) => void) | undefined;
let unswept = 0;

/** Counts bytes that this thread has handled, and collects what they left. */
export function sweepAfter(bytes: number): void {
  unswept += bytes;
  if (unswept < SWEEP_BYTES) return;
  unswept = 0;
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc");
  }
  collect?.({ type: "minor" });
}
