import { CsvHead, type HeadRow } from "./csv-head.ts";
import { findHeader } from "./csv-header.ts";
import { isEmpty, splitRows, unpadded } from "./csv-rows.ts";
import { invalid, onLine, tooLarge } from "./errors.ts";
import { indexOfName } from "./field-name.ts";
import { decodeUtf8, type InputBuffer } from "./input-buffer.ts";
import type { Syntax } from "./records.ts";
import { parseTime } from "./time.ts";

/** Reads as far as the header, and says how to split the rows below it. */
export async function openCsv(
  input: InputBuffer,
  timeField: string | undefined,
  zone: string | undefined,
): Promise<{ syntax: Syntax<string[]>; headerBytes: number; firstLine: number }> {
  const header = await findHeader(new CsvHead(input, timeField), timeField);
  const headerBytes = header?.end ?? input.length;
  if (headerBytes > input.maxRowBytes) throw tooLarge(header?.line ?? 1, "the header", input.maxRowBytes);

  const dialect = { delimiter: header?.delimiter ?? ",", width: header?.cells.length };
  const syntax: Syntax<string[]> = {
    split: (text, visit) => splitRows(text, dialect, visit),
    isBlank: (fields) => fields.every(isEmpty),
    timeOf: header && timeField !== undefined ? timeReader(header, timeField, zone) : undefined,
  };
  return { syntax, headerBytes, firstLine: header?.nextLine ?? 1 };
}

function timeReader(header: HeadRow, timeField: string, zone: string | undefined) {
  const column = timeColumn(header, timeField);
  const width = header.cells.length;
  // A stray delimiter shifts the columns after it, and the shifted value could be another time.
  const canShift = column > 0 || width === 1;
  return (fields: string[]): number => {
    if (canShift && fields.length > width && !fields.slice(width).every(isEmpty)) {
      throw invalid(
        `The row has ${fields.length} fields and the header has ${width}, so its time cannot be told for sure. ` +
          "Put quotes directly around each field that contains the delimiter.",
      );
    }
    const time = unpadded(decodeUtf8(fields[column] ?? ""));
    if (time !== "") return parseTime(time, zone);
    throw invalid(
      `The row has no "${timeField}". Fill it in, remove the row if it holds totals or units, or check --time-field.`,
    );
  };
}

function timeColumn(header: HeadRow, timeField: string): number {
  try {
    return indexOfName(header.cells, timeField);
  } catch (error) {
    throw onLine(header.line, error);
  }
}
