import Papa from "papaparse";
import { countLines } from "./input-buffer.ts";
import type { OpenQuote } from "./records.ts";

export interface Dialect {
  delimiter: string;
  /** The header's number of fields, once it is known. */
  width?: number;
}

/** Visits the complete rows of some whole lines, for as long as `visit` does not return false. */
export function splitRows(
  text: string,
  { delimiter, width }: Dialect,
  visit: (fields: string[], end: number) => unknown,
): OpenQuote | undefined {
  let start = 0;
  let quote: OpenQuote | undefined;
  // The core parser, without the streaming layers of Papa.parse, gives each step a list of one row.
  const parser: Papa.Parser = new Papa.Parser({
    delimiter,
    newline: "\n",
    fastMode: false,
    step({ data, errors, meta: { cursor: end } }: Papa.ParseStepResult<[string[]]>) {
      if (end === start) return;
      const fields = data[0];
      const error = errors[0];
      if (error) {
        // Undoubled quotes, as in "a "b" c", are harmless if they swallowed no line ending and no field.
        const closed = errors.at(-1)?.code !== "MissingQuotes";
        if (!closed || fields.length !== (width ?? fields.length) || countLines(text, start, end) > 1) {
          quote = { at: error.index ?? start, malformed: error.code === "InvalidQuotes" };
        }
      }
      if (quote || visit(fields, end) === false) parser.abort();
      start = end;
    },
  });
  parser.parse(text, 0, false);
  return quote;
}

export function isEmpty(field: string): boolean {
  return field.trim() === "";
}

/** A field's text without padding, or the quotes that the parser leaves on when a space comes first. */
export function unpadded(field: string): string {
  const text = field.trim();
  return text.startsWith('"') && text.endsWith('"') ? text.slice(1, -1) : text;
}
