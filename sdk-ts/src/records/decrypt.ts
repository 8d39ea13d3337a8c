import type { FileHeader, Part, Records } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { counted, formatSpan } from "../text.ts";
import { Reader, type ReadOptions } from "./reader.ts";
import { type RangeOptions, toSelection } from "./selection.ts";
import { openFile, type Source } from "./source.ts";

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
  const reader = new Reader(client, file, selection, options);
  checkExpectations(reader.located.header, { ...options, key: keyName });

  let needsPreamble = reader.located.header.preamble !== undefined;
  const announce = ({ preamble }: Records): void => {
    if (needsPreamble) options.onPreamble?.(preamble);
    needsPreamble = false;
  };
  for await (const records of reader.read()) {
    announce(records);
    yield records;
  }
  if (needsPreamble) {
    const quiet = { ...options, onProgress: undefined };
    for await (const records of new Reader(client, file, "preamble", quiet).read()) {
      announce(records);
      yield records;
    }
  }

  const { withheld } = reader;
  if (withheld.length === 0) return;
  if (options.onWithheld) return options.onWithheld(withheld);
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
