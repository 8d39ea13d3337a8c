import { coreCount } from "@keymoot/sdk/internal";
import { kindOf } from "../place.ts";

/** Each thread takes about 20 MB. More would not fit in the command's 300 MB. */
const MAX_THREADS = 3;

/** `places` are the inputs and the output. An HTTP client and its buffers take the room of a thread. */
export function recordThreads(...places: (string | undefined)[]): number {
  const remote = places.some((place) => ["url", "s3"].includes(kindOf(place)));
  return Math.min(coreCount(), MAX_THREADS - Number(remote));
}
