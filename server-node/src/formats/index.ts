import { extname } from "node:path";
import { invalid } from "./errors.ts";
import { InputBuffer } from "./input-buffer.ts";
import { plainLines } from "./lines.ts";
import { RecordCutter, type Syntax } from "./records.ts";
import type { InputRecord, Run } from "./run.ts";
import { byteOrderMarkLength, requireText } from "./signature.ts";

export type { InputRecord };

export const FORMATS = ["csv", "ndjson", "lines"] as const;
export type Format = (typeof FORMATS)[number];

export interface InputOptions {
  format: Format;
  /** The column, or the dotted path into each JSON object, that holds a record's time. */
  timeField?: string;
  /** The zone of times that carry none: an IANA name, UTC or an offset. */
  zone?: string;
  /** The limit for one record with the blank lines that ride along, and for the lines down to a header. */
  maxRecordBytes: number;
  /** How long a record waits for blank lines to follow it. By default, until the next record or the end. */
  holdMs?: number;
  /** Saves memory for a caller that is done with each run's bytes when it asks for the next. */
  reuse?: boolean;
}

export interface Input {
  /** What any range of records needs in front of it. Whoever may read one record may read this. */
  preamble: Uint8Array;
  /** Non-empty runs of records, about one for each chunk. Iterating to any end closes the source. */
  records: AsyncIterable<Run>;
}

const EXTENSIONS = new Map<string, Format>([
  [".csv", "csv"],
  [".tsv", "csv"],
  [".tab", "csv"],
  [".psv", "csv"],
  [".ndjson", "ndjson"],
  [".jsonl", "ndjson"],
  [".ldjson", "ndjson"],
  [".txt", "lines"],
  [".log", "lines"],
]);

export function formatOf(fileName: string): Format | undefined {
  return EXTENSIONS.get(extname(fileName).toLowerCase());
}

/**
 * Splits a byte stream into records. The preamble followed by every record's data is the input, byte for
 * byte, however it is chunked. Bad input fails either this call or the iteration of `records`.
 */
export async function readRecords(chunks: AsyncIterable<Uint8Array>, options: InputOptions): Promise<Input> {
  if (options.format === "lines" && options.timeField !== undefined) {
    throw invalid("Plain lines have no fields. Drop --time-field, or pass --format csv or --format ndjson.");
  }
  if (options.zone !== undefined) (await import("./zone.ts")).zoneNamed(options.zone);

  const input = new InputBuffer(chunks, options.maxRecordBytes, options.reuse);
  try {
    await input.fill(0, 0);
    if (options.format !== "lines") requireText(input.bytes());
    const bom = input.take(byteOrderMarkLength(input.bytes())).slice();
    const { syntax, headerBytes, firstLine } = await openFormat(input, options);
    const header = input.take(headerBytes).slice();
    const cutter = new RecordCutter(input, syntax, firstLine, options.holdMs);
    const first = await cutter.start();
    const blankRest = cutter.foundRecord ? [] : [input.take(input.length)];
    return { preamble: Buffer.concat([bom, header, ...blankRest]), records: stream(first, cutter, input) };
  } catch (error) {
    await input.close();
    throw error;
  }
}

/** Each reader is loaded on demand, so that a command starts without the parsers that it does not need. */
async function openFormat(
  input: InputBuffer,
  { format, timeField, zone }: InputOptions,
): Promise<{ syntax: Syntax; headerBytes: number; firstLine: number }> {
  if (format === "csv") return (await import("./csv.ts")).openCsv(input, timeField, zone);
  const syntax = format === "lines" ? plainLines : (await import("./ndjson.ts")).jsonLines(timeField, zone);
  return { syntax, headerBytes: 0, firstLine: 1 };
}

async function* stream(first: Run, cutter: RecordCutter, input: InputBuffer) {
  try {
    for (let run: Run | undefined = first; run; run = await cutter.next()) {
      if (run.length > 0) yield run;
    }
  } finally {
    await input.close();
  }
}
