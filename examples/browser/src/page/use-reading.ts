import type { AuditAccess, Keymoot } from "@keymoot/sdk";
import { useEffect, useRef, useState } from "preact/hooks";
import { explain } from "./format.ts";
import { type Reading, read, type Sealed } from "./records.ts";
import { type Selection, windowOf } from "./tree.ts";

/** How long a selection must rest before the servers are asked for it. */
const SETTLE_MS = 200;

export interface Outcome {
  reading?: Reading;
  /** What the servers' logs say that they released for it. */
  release?: AuditAccess;
  problem?: string;
}

export interface Wanted {
  kms: Keymoot;
  sealed: Sealed;
  selection: Selection;
  /** A change in it reads again. */
  stopped: number[];
  refreshTrail(): Promise<AuditAccess[]>;
}

/** Reads the selection whenever it settles. The outcome is `stale` until that is done. */
export function useReading({
  kms,
  sealed,
  selection,
  stopped,
  refreshTrail,
}: Wanted): Outcome & { stale: boolean } {
  const question = `${selection} ${stopped}`;
  const [answer, setAnswer] = useState<Outcome & { question?: string }>({});
  // One read at a time, so that the file's last entry in the audit trail is this read's.
  const queue = useRef(Promise.resolve());

  async function attempt(): Promise<Outcome> {
    try {
      const reading = await read(kms, sealed, windowOf(sealed.leaves, selection));
      const last = (await refreshTrail()).findLast(({ file }) => file?.id === sealed.id);
      return { reading, release: last?.outcome === "released" ? last : undefined };
    } catch (error) {
      await Promise.allSettled([refreshTrail()]);
      return { problem: explain(error) };
    }
  }

  useEffect(() => {
    let wanted = true;
    const timer = setTimeout(() => {
      queue.current = queue.current.then(async () => {
        if (wanted) setAnswer({ ...(await attempt()), question });
      });
    }, SETTLE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [question]);

  return { ...answer, stale: answer.question !== question };
}
