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
  parse(text, delimiter, ({ data, errors, meta: { cursor: end } }) => {
    if (end === start) return true;
    const fields = data[0];
    const error = errors[0];
    if (error) {
      // Undoubled quotes, as in "a "b" c", are harmless if they swallowed no line ending and no field.
      const closed = errors.at(-1)?.code !== "MissingQuotes";
      if (!closed || fields.length !== (width ?? fields.length) || countLines(text, start, end) > 1) {
        quote = { at: error.index ?? start, malformed: error.code === "InvalidQuotes" };
      }
    }
    start = end;
    return !quote && visit(fields, end) !== false;
  });
  return quote;
}

/** Returns whether to go on. The core parser, without the layers of Papa.parse, gives it a list of one row. */
type Step = (result: Papa.ParseStepResult<[string[]]>) => boolean;

// A parser is used again until it is aborted. V8 puts each one's methods straight into the old generation,
// from where a new one for each piece would keep that piece's text and rows alive.
const parsers = new Map<string, Papa.Parser>();
let currentStep: Step | undefined;

function parse(text: string, delimiter: string, step: Step): void {
  currentStep = step;
  try {
    (parsers.get(delimiter) ?? newParser(delimiter)).parse(text, 0, false);
  } finally {
    currentStep = undefined;
  }
}

function newParser(delimiter: string): Papa.Parser {
  const parser: Papa.Parser = new Papa.Parser({
    delimiter,
    newline: "\n",
    fastMode: false,
    step(result: Papa.ParseStepResult<[string[]]>) {
      if (currentStep?.(result)) return;
      parser.abort();
      parsers.delete(delimiter);
    },
  });
  parsers.set(delimiter, parser);
  return parser;
}

export function isEmpty(field: string): boolean {
  return field.trim() === "";
}

/** A field's text without padding, or the quotes that the parser leaves on when a space comes first. */
export function unpadded(field: string): string {
  const text = field.trim();
  return text.startsWith('"') && text.endsWith('"') ? text.slice(1, -1) : text;
}
