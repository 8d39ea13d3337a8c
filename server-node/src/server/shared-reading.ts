import { KeymootError } from "@keymoot/sdk";
import { messageOf } from "@keymoot/sdk/internal";
import pLimit from "p-limit";

/**
 * How a replica learns what another has stored: the function resolves after a `read` of `what`.
 * Callers share a reading, but never one that had already begun.
 */
export function sharedReading(what: string, read: () => Promise<void>): () => Promise<void> {
  const oneAtATime = pLimit(1);
  let next: Promise<void> | undefined;
  return () => {
    next ??= oneAtATime(async () => {
      next = undefined;
      await read().catch((error: unknown) => {
        throw new KeymootError("UNAVAILABLE", `its ${what} cannot be read (${messageOf(error)})`);
      });
    });
    return next;
  };
}
