// Whatever stands above the header goes into the preamble, which the reader of any one record may see. So a
// row below the first becomes the header only if the rows above it and the rows below it both say so.
import type { CsvHead, HeadRow } from "./csv-head.ts";
import { invalid } from "./errors.ts";
import { sameName } from "./field-name.ts";
import { looksLikeTime } from "./time.ts";

const MAX_TITLE_LINES = 10;
const MAX_NAMES_SHOWN = 20;

/** The header row, or undefined if the input has no rows at all. */
export async function findHeader(head: CsvHead, timeField: string | undefined): Promise<HeadRow | undefined> {
  const rows: HeadRow[] = [];
  const rowAt = async (index: number) => {
    while (rows.length <= index) {
      const row = await head.next();
      if (!row) break;
      rows.push(row);
    }
    return rows[index];
  };

  const first = await rowAt(0);
  if (!first) return undefined;
  if (timeField === undefined) return (await headerByShape(rowAt)) ?? first;
  const header = await headerByName(rowAt, timeField);
  if (!header) throw noSuchColumn((await headerByShape(rowAt)) ?? first, timeField);
  return header;
}

type RowAt = (index: number) => Promise<HeadRow | undefined>;

/** The first row that names the time field: at the top, or below titles and above a row with a time there. */
async function headerByName(rowAt: RowAt, timeField: string): Promise<HeadRow | undefined> {
  const above: HeadRow[] = [];
  for (let row = await rowAt(0); row && above.length <= MAX_TITLE_LINES; row = await rowAt(above.length)) {
    const column = row.cells.findIndex((cell) => sameName(cell, timeField));
    if (column !== -1) {
      if (above.length === 0) return row;
      if (!areTitles(above, row)) return undefined;
      const below = await rowAt(above.length + 1);
      return (below ? looksLikeTime(below.cells[column] ?? "") : holdsNames(row)) ? row : undefined;
    }
    if (above.length > 0 && !isText(row)) return undefined;
    above.push(row);
  }
  return undefined;
}

/** A row of names below titles and above up to two rows of its own width that hold numbers or times. */
async function headerByShape(rowAt: RowAt): Promise<HeadRow | undefined> {
  const above: HeadRow[] = [];
  let row = await rowAt(0);
  for (; row && isText(row) && above.length < MAX_TITLE_LINES; row = await rowAt(above.length))
    above.push(row);
  if (!row || above.length === 0 || isText(row) || !holdsNames(row) || !areTitles(above, row))
    return undefined;

  const { cells, delimiter } = row;
  const isData = (below: HeadRow) =>
    below.delimiter === delimiter && below.cells.length === cells.length && below.cells.some(isValue);
  const next = await rowAt(above.length + 1);
  if (!next || !isData(next)) return undefined;
  const afterNext = await rowAt(above.length + 2);
  return !afterNext || isData(afterNext) ? row : undefined;
}

function areTitles(rows: HeadRow[], header: HeadRow): boolean {
  const width = filled(header).length;
  const narrower = (row: HeadRow) => filled(row).length < width;
  // A lone first row is in the preamble whether it is a title or the header, so it may have several cells.
  if (rows.length === 1 && rows.every(narrower)) return true;
  return rows.every((row) => isText(row) && (filled(row).length === 1 || (narrower(row) && !header.spaced)));
}

/** Whether a row is one cell of words, or a sentence with commas in it. */
function isText(row: HeadRow): boolean {
  const cells = filled(row);
  return (cells.length === 1 || row.spaced) && !isValue(cells[0] ?? "");
}

function holdsNames(row: HeadRow): boolean {
  const names = filled(row);
  return (
    new Set(names).size === names.length &&
    names.every((name) => name.length <= 64 && !isValue(name) && !name.includes("@"))
  );
}

function isValue(cell: string): boolean {
  return /^[-+$€£]?\.?\d[\d.,' ]*%?$/.test(cell) || looksLikeTime(cell);
}

function filled(row: HeadRow): string[] {
  return row.cells.filter((cell) => cell !== "");
}

function noSuchColumn(header: HeadRow, timeField: string): Error {
  const names = filled(header);
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => JSON.stringify(name));
  if (names.length > shown.length) shown.push("...");
  // In a file without a header this row is a record, which must not be quoted.
  const columns = names.length > 1 && holdsNames(header) ? ` Its columns are ${shown.join(", ")}.` : "";
  return invalid(
    `Line ${header.line}: the header has no column "${timeField}".${columns} ` +
      "Check --time-field and --format; if the header is further down, remove the lines above it.",
  );
}
