import type { AuditHead, Core } from "../../wasm/keymoot.js";
import { messageOf } from "../errors.ts";
import { counted } from "../text.ts";
import { chainHash } from "./entry.ts";
import type { Log } from "./logs.ts";

const MAX_PROBLEMS = 20;

export interface LogCheck {
  server: number;
  /** Save it, and pass it to a later check. */
  head: AuditHead;
  /** Empty if the log is whole. */
  problems: string[];
}

/** Recomputes one log's chain up to its head, and checks that it extends the `saved` heads of that server. */
export async function checkChain(core: Core, { head, pages }: Log, saved: AuditHead[]): Promise<LogCheck> {
  const { server } = head;
  const problems: string[] = [];
  const report = (problem: string): void => void (problems.length < MAX_PROBLEMS && problems.push(problem));
  const missing = (from: number, to: number): void =>
    report(to - from === 1 ? `entry ${from} is missing` : `entries ${from} to ${to - 1} are missing`);
  let [position, hash] = [0, core.auditStart(server)];

  for await (const rows of pages) {
    for (const row of rows.filter(({ position }) => position < head.length)) {
      if (row.position !== position) missing(position, row.position);
      else if (chainHash(hash, row) !== row.hash) report(`entry ${position} was changed`);
      // Going on from the stored hash finds later faults too.
      [position, hash] = [row.position + 1, /^[0-9a-f]{64}$/.test(row.hash) ? row.hash : hash];
      if (saved.some((old) => old.length === position && old.hash !== hash)) {
        report(
          `the first ${counted(position, "entry", "entries")} are not those of the saved head: the log was rewritten`,
        );
      }
    }
  }

  try {
    core.verifyAuditHead(head);
  } catch (error) {
    report(messageOf(error));
  }
  if (position < head.length) missing(position, head.length);
  else if (hash !== head.hash) report("the entries do not lead to the signed head: the log was rewritten");
  for (const { length } of saved.filter(({ length }) => length > head.length)) {
    report(
      `the log was cut short: it has ${counted(head.length, "entry", "entries")}, and the saved head has ${length}`,
    );
  }
  return { server, head, problems };
}
