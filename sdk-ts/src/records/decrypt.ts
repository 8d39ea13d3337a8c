import type { FileHeader, Located, Location, Part, Records, Selection } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { counted, formatSpan } from "../text.ts";
import { locateMs } from "./cost.ts";
import { Reader, type ReadOptions } from "./reader.ts";
import { describeLosses, isWhole, type Losses, salvage } from "./salvage.ts";
import { type RangeOptions, toSelection } from "./selection.ts";
import { type OpenFile, openFile, readTail, type Source } from "./source.ts";

/** What a reader may insist on. The receipts make these facts about a file, not claims. */
export interface Expectations {
  dataset?: string;
  writer?: string;
}

export interface DecryptOptions extends ReadOptions, RangeOptions, Expectations {
  /** Gets the file's preamble, if it has one, before the first record. */
  onPreamble?: (preamble: Uint8Array) => void;
  /**
   * Gets the leaves that hold selected times but reach outside the window that this reader is allowed.
   * Without it, they are reported by a `WITHHELD` error after the last record.
   */
  onWithheld?: (leaves: Part[]) => void;
  /** Where no record is selected, do not ask the servers for the preamble alone. */
  skipEmpty?: boolean;
  /** Reads the whole batches of a file that is unfinished or damaged. Each still needs its receipt. */
  salvage?: boolean;
  /**
   * With `salvage`, gets what is missing from the file, after the last record.
   * Without it, any loss is reported by a `DAMAGED_DATA` error there.
   */
  onSalvaged?: (losses: Losses) => void;
}

/** Yields the selected records a batch at a time, each batch checked before any of it is released. */
export async function* decryptBatches(
  client: Client,
  keyName: string,
  source: Source,
  options: DecryptOptions,
): AsyncGenerator<Records> {
  const selection = toSelection(options);
  const file = await openFile(source, options.signal);
  // A file from after a change of servers looks damaged to a client that has not heard of it.
  const { locate, losses, located } = await client.following("DAMAGED_DATA", options.signal, async () => {
    const found = await (options.salvage ? salvage : readManifest)(client, file);
    return { ...found, located: await found.locate(selection) };
  });
  const reader = new Reader(client, file, located, selection, options);
  checkExpectations(reader.located.header, { ...options, key: keyName });
  const onDamaged =
    losses &&
    (({ first, count, length }: Location): void => {
      if (count > 0) losses.gaps.push([first, first + count]);
      losses.skippedBytes += length;
    });

  let needsPreamble = reader.located.header.preamble !== undefined;
  const announce = ({ preamble }: Records): void => {
    if (needsPreamble) options.onPreamble?.(preamble);
    needsPreamble = false;
  };
  for await (const records of reader.read(onDamaged)) {
    announce(records);
    yield records;
  }
  if (needsPreamble && !options.skipEmpty) {
    const quiet = { ...options, onProgress: undefined };
    const alone = new Reader(client, file, await locate("preamble"), "preamble", quiet);
    for await (const records of alone.read(losses && (() => {}))) {
      announce(records);
      yield records;
    }
  }

  if (losses) reportLosses(losses, options);
  reportWithheld(reader.withheld, options);
}

async function readManifest(
  { engine }: Client,
  file: OpenFile,
): Promise<{ locate(selection: Selection): Promise<Located>; losses?: Losses }> {
  const tail = await readTail(file);
  return {
    locate: (selection) =>
      engine.run(locateMs(tail.length), async (tasks) => tasks.locate(file.head, tail, file.size, selection)),
  };
}

function reportLosses(losses: Losses, { onSalvaged }: DecryptOptions): void {
  losses.gaps.sort(([a], [b]) => a - b);
  if (onSalvaged) onSalvaged(losses);
  else if (!isWhole(losses)) throw new KeymootError("DAMAGED_DATA", describeLosses(losses));
}

function reportWithheld(withheld: Part[], options: DecryptOptions): void {
  if (withheld.length === 0) return;
  if (options.onWithheld) return void options.onWithheld(withheld);
  const records = withheld.reduce((sum, { count }) => sum + count, 0);
  const spans = withheld.slice(0, 3).flatMap(({ span }) => (span ? formatSpan(span) : []));
  throw new KeymootError(
    "WITHHELD",
    `withheld: ${counted(withheld.length, "leaf", "leaves")} of ${counted(records, "record")} in all may hold ` +
      `selected times, but reach outside the allowed window (${spans.join("; ")}${withheld.length > 3 ? "; ..." : ""})`,
    { withheld },
  );
}

export function checkExpectations(header: FileHeader, expected: Expectations & { key?: string }): void {
  const actual = { key: header.key.name, dataset: header.dataset, writer: header.writer };
  for (const field of ["key", "dataset", "writer"] as const) {
    if (expected[field] !== undefined && expected[field] !== actual[field]) {
      const [found, wanted] = [JSON.stringify(actual[field]), JSON.stringify(expected[field])];
      throw new KeymootError("UNEXPECTED_FILE", `the file's ${field} is ${found}, not ${wanted}`);
    }
  }
}
