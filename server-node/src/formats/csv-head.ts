import { splitRows, unpadded } from "./csv-rows.ts";
import { tooLarge, unclosedQuote } from "./errors.ts";
import { sameName } from "./field-name.ts";
import { countLines, decodeUtf8, type InputBuffer } from "./input-buffer.ts";
import type { OpenQuote } from "./records.ts";

/** In order of preference when they split a row equally well: a comma is the likeliest to be plain text. */
const DELIMITERS = ["\t", ";", ",", "|"];

export interface HeadRow {
  /** Decoded, without padding. */
  cells: string[];
  delimiter: string;
  /** Whether a space follows every delimiter, as in a sentence. */
  spaced: boolean;
  line: number;
  /** The offset just after the row, and the line that starts there. */
  end: number;
  nextLine: number;
}

/** Reads the first rows of a CSV one by one, before its delimiter is known, and consumes no input. */
export class CsvHead {
  /** The offset and the line after all that has been read. */
  #end = 0;
  #line = 1;
  readonly #input: InputBuffer;
  readonly #timeField: string | undefined;
  #delimiters = DELIMITERS;
  /** The whole lines from that offset on. */
  #text = "";

  constructor(input: InputBuffer, timeField: string | undefined) {
    this.#input = input;
    this.#timeField = timeField;
  }

  /** The next row that is not blank, or undefined at the end of the input. */
  async next(): Promise<HeadRow | undefined> {
    const input = this.#input;
    const limit = input.maxRowBytes;
    const [start, startLine] = [this.#end, this.#line];
    for (;;) {
      const before = this.#end;
      this.#text = input.lines(before);
      this.#skipBlankLines();
      if (this.#end - start > limit) throw tooLarge(startLine, "the run of blank lines", limit);
      if (this.#end > before) continue;

      const isLast = input.endsWithinLimit(before);
      const { row, quote } = this.#bestRow(isLast);
      if (row) {
        this.#advance(row.length);
        return { ...row, end: this.#end, nextLine: this.#line };
      }
      const quoteLine = quote && this.#line + countLines(this.#text, 0, quote.at);
      if (quoteLine && (quote.malformed || isLast)) throw unclosedQuote(quoteLine);
      if (isLast) return undefined;
      if (input.passesLimit(before)) throw tooLarge(this.#line, "the row", limit, quoteLine);
      await input.fill(before, before);
    }
  }

  /** Skips blank lines, and the `sep=;` line with which a spreadsheet names its delimiter. */
  #skipBlankLines(): void {
    while (this.#text !== "") {
      const line = this.#text.slice(0, this.#text.indexOf("\n") + 1);
      const named = this.#line === 1 && /^"?sep=([^"\r\n])"?[\s,;|]*$/i.exec(line)?.[1];
      if (named) this.#delimiters = [named];
      else if (/[^\s,;|]/.test(line.replaceAll('""', ""))) return;
      this.#advance(line.length);
    }
  }

  /** Tries each delimiter. One that reveals the time field wins, and then the one that gives most cells. */
  #bestRow(isLast: boolean): {
    row?: Omit<HeadRow, "end" | "nextLine"> & { length: number };
    quote?: OpenQuote;
  } {
    const rows = [];
    let malformed: OpenQuote | undefined;
    for (const delimiter of this.#delimiters) {
      let fields: string[] = [];
      let length = 0;
      const quote = splitRows(this.#text, { delimiter }, (row, end) => {
        [fields, length] = [row, end];
        return false;
      });
      if (quote && !quote.malformed && !isLast) return { quote };
      if (quote && quote.at >= (malformed?.at ?? 0)) malformed = quote;
      if (length === 0) continue;
      const cells = fields.map((field) => unpadded(decodeUtf8(field)));
      const spaced = fields.every((field, index) => index === 0 || /^( |\r?$)/.test(field));
      const named = cells.some((cell) => this.#timeField !== undefined && sameName(cell, this.#timeField));
      const candidate = { cells, delimiter, spaced, named, length, line: this.#line };
      // A single column shows no delimiter, and is taken to have the usual one.
      if (delimiter === "," && cells.length === 1) rows.unshift(candidate);
      else rows.push(candidate);
    }
    rows.sort((a, b) => Number(b.named) - Number(a.named) || b.cells.length - a.cells.length);
    const row = rows[0];
    // A delimiter that the row does not even contain must not hide a broken quote.
    if (!row || (malformed && row.cells.length === 1)) return { quote: malformed };
    return { row };
  }

  #advance(length: number): void {
    this.#line += countLines(this.#text, 0, length);
    this.#end = Math.min(this.#end + length, this.#input.length);
    this.#text = this.#text.slice(length);
  }
}
