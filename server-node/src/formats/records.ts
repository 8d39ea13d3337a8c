import { onLine, tooLarge, unclosedQuote } from "./errors.ts";
import { countLines, type InputBuffer } from "./input-buffer.ts";
import { Run } from "./run.ts";

/** What a format knows: where rows end, which are blank, and where a row keeps its time. */
export interface Syntax<Row = unknown> {
  /** Visits each complete row of some whole lines, stopping at a quote that leaves a row unfinished. */
  split(text: string, visit: (row: Row, end: number) => void): OpenQuote | undefined;
  /** Absent if every row is a record. */
  isBlank?(row: Row): boolean;
  timeOf?(row: Row): number;
}

export interface OpenQuote {
  at: number;
  /** No further input can repair the row. */
  malformed: boolean;
}

/**
 * Turns rows into records. Blank rows join the record before them, or else the first record, so in a format
 * that has blank rows a record is complete only once the next one is, or the input ends, or it has been
 * held for `holdMs`. Blank rows that come later than that join the next record, or else make the last.
 */
export class RecordCutter {
  foundRecord = false;
  readonly #input: InputBuffer;
  readonly #syntax: Syntax;
  /** The line on which the next row starts. */
  #line: number;
  /** The record being put together, which is at the front of the input buffer. */
  readonly #held: { bytes: number; line: number; time?: number };

  /** Whether the held bytes have a row that is not blank. */
  #holdsRow = false;
  readonly #holdMs: number | undefined;
  /** How much longer the held record may wait for input. */
  readonly #patience = { ms: 0 };
  /** Waits until the records before it have been handed out. */
  #failure?: { error: unknown };

  constructor(input: InputBuffer, syntax: Syntax, firstLine: number, holdMs?: number) {
    this.#input = input;
    this.#syntax = syntax;
    this.#line = firstLine;
    this.#held = { bytes: 0, line: firstLine, time: undefined };
    this.#holdMs = holdMs;
  }

  /** Reads until {@link foundRecord} is settled, and returns the records that are complete by then. */
  async start(): Promise<Run> {
    let records = this.#cut(new Run(this.#input.bytes()));
    while (!this.foundRecord && !this.#input.ended) records = (await this.next()) ?? records;
    return records;
  }

  /** The records that some more input completes, or undefined after the end. */
  async next(): Promise<Run | undefined> {
    if (this.#failure) throw this.#failure.error;
    if (this.#input.ended) return undefined;
    const patience = this.#holdsRow && this.#holdMs !== undefined ? this.#patience : undefined;
    await this.#input.fill(this.#held.bytes, this.#held.bytes, patience);
    const records = new Run(this.#input.bytes());
    try {
      this.#cut(records);
      if (patience?.ms === 0) this.#release(records);
    } catch (error) {
      if (this.#holdsRow) this.#release(records);
      if (records.length === 0) throw error;
      this.#failure = { error };
    }
    return records;
  }

  #cut(records: Run): Run {
    let more = true;
    while (more) more = this.#cutLines(records);
    if (this.foundRecord && (this.#input.ended || !this.#syntax.isBlank)) this.#release(records);
    return records;
  }

  /** Returns whether more has been read than one scan takes in. */
  #cutLines(records: Run): boolean {
    const input = this.#input;
    const held = this.#held;
    const limit = input.maxRowBytes;
    const text = input.lines(held.bytes);
    const available = input.length - held.bytes;
    const [isLast, isCutShort] = [input.endsWithinLimit(held.bytes), input.passesLimit(held.bytes)];
    let start = 0;

    const quote = this.#syntax.split(text, (row, textEnd) => {
      const end = Math.min(textEnd, available);
      if (!this.#syntax.isBlank?.(row)) {
        if (this.#holdsRow) this.#release(records);
        held.line = this.#line;
        held.time = this.#timeOf(row);
        this.foundRecord = this.#holdsRow = true;
        this.#patience.ms = this.#holdMs ?? 0;
      }
      if (held.bytes + end - start > limit)
        throw tooLarge(held.line, "the record with the blank lines beside it", limit);
      held.bytes += end - start;
      this.#line += countLines(text, start, end);
      start = end;
    });

    const quoteLine = quote && this.#line + countLines(text, start, quote.at);
    if (quoteLine && (quote.malformed || isLast)) throw unclosedQuote(quoteLine);
    if (isCutShort && start === 0) throw tooLarge(this.#line, "the record", limit, quoteLine);
    return isCutShort;
  }

  #release(records: Run): void {
    const { bytes, time } = this.#held;
    if (bytes === 0) return;
    this.#input.skip(bytes);
    records.add(bytes, time);
    this.#held.bytes = 0;
    this.#holdsRow = false;
  }

  #timeOf(row: unknown): number | undefined {
    try {
      return this.#syntax.timeOf?.(row);
    } catch (error) {
      throw onLine(this.#line, error);
    }
  }
}
