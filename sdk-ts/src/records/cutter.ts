import { type Batcher, maxBatches, maxRecordBytes, type ReadyBatch } from "../../wasm/keymoot.js";
import { type Bytes, Packer } from "../bytes.ts";
import { KeymootError } from "../errors.ts";
import { own, release } from "../threads/buffers.ts";
import { nextTurn, turnIsOver } from "../threads/turns.ts";
import { Alarm, flushDelay } from "./flush.ts";
import { type Time, toMilliseconds } from "./selection.ts";

/** Records cross into the core in pieces of about this size. */
const PIECE = { records: 1024, bytes: 1 << 20 };
/** Room for the batches that one more piece can end, and for the one that is then left open. */
const SPARE_BATCHES = 4;
const MIN_BATCHES = 2 * SPARE_BATCHES;

export type Rows<Row> = Iterable<Row> | AsyncIterable<Row>;

export interface CutOptions<Row> {
  /** Gives each record its time. Without it, the file can be read by record number only. */
  time?: (row: Row, index: number) => Time;
  /** Gives a row's bytes. Without it, rows must be strings or `Uint8Array`s. */
  encode?: (row: Row, index: number) => Bytes;
  /**
   * Ends a batch once its first row has waited this many milliseconds. 0 waits until it is full.
   * By default 2,000 in `encryptStream`, and 0 elsewhere.
   */
  flushMs?: number;
  /** Lowers the limit on the batches in the file. */
  maxBatches?: number;
  signal?: AbortSignal;
}

/** Feeds rows to a batcher, and says when a batch ends early and when the file is full. */
export class Cutter<Row> {
  /** Whether it stopped taking rows for want of room. Every row that it took is in a batch. */
  full = false;
  readonly #options: CutOptions<Row>;
  readonly #flushMs: number;
  readonly #maxBatches: number;
  readonly #piece = new Packer(maxRecordBytes());
  #times: number[] = [];
  #rows = 0;
  #batchedRows = 0;
  #batches = 0;

  constructor(options: CutOptions<Row>) {
    const { flushMs = 0, maxBatches: limit = maxBatches() } = options;
    if (typeof flushMs !== "number" || !(flushMs >= 0))
      throw new KeymootError("INVALID_INPUT", "flushMs must be a number of milliseconds, 0 or more");
    if (!Number.isInteger(limit) || limit < MIN_BATCHES || limit > maxBatches()) {
      const range = `${MIN_BATCHES} to ${maxBatches()}`;
      throw new KeymootError("INVALID_INPUT", `the limit on batches must be a whole number from ${range}`);
    }
    this.#options = options;
    this.#flushMs = flushMs;
    this.#maxBatches = limit;
  }

  /** Yields the batches, and frees the batcher. */
  async *cut(batcher: Batcher, groups: Rows<Iterable<Row>>): AsyncGenerator<ReadyBatch> {
    const { signal } = this.#options;
    const source =
      Symbol.asyncIterator in groups ? groups[Symbol.asyncIterator]() : groups[Symbol.iterator]();
    const alarm = new Alarm(signal);
    let pending: Promise<IteratorResult<Iterable<Row>>> | undefined;
    let live = false;
    try {
      while (!this.full) {
        pending ??= Promise.resolve(source.next());
        const next = await alarm.wait(pending);
        signal?.throwIfAborted();
        if (!next) {
          live = true;
          alarm.clear();
          // A row has been asked for, so the file must not fill up before it comes.
          if (this.#batches + SPARE_BATCHES < this.#maxBatches - 1) yield* this.#push(batcher, true);
          continue;
        }
        pending = undefined;
        if (next.done) break;

        const rows = next.value[Symbol.iterator]();
        try {
          while (!this.full && this.#fill(rows)) {
            const batches = this.#push(batcher);
            if (batches.length > 0) alarm.clear();
            yield* batches;
            if (turnIsOver()) await nextTurn();
            signal?.throwIfAborted();
          }
        } finally {
          rows.return?.();
        }
        if (this.#flushMs > 0 && this.#rows > this.#batchedRows)
          alarm.set(flushDelay(this.#flushMs, this.#batches, this.#maxBatches));
        if (turnIsOver()) await nextTurn();
      }
      yield* this.#push(batcher, true);
    } catch (error) {
      // A live stream cannot be read again, so the rows before a bad one are kept for salvage.
      if (live && !signal?.aborted) yield* this.#push(batcher, true);
      throw error;
    } finally {
      alarm.close();
      batcher.free();
      // Not awaited: a source that is waiting for input would not answer until some came.
      Promise.resolve(source.return?.()).catch(() => {});
    }
  }

  /** Adds rows to the piece until they end, or until it is full, which gives true. */
  #fill(rows: Iterator<Row>): boolean {
    const { encode, time } = this.#options;
    const piece = this.#piece;
    const theRecord = (): string => `record ${this.#rows}`;
    const itsTime = (): string => `the time of record ${this.#rows}`;
    while (piece.count < PIECE.records && piece.size < PIECE.bytes) {
      const { done, value: row } = rows.next();
      if (done) return false;
      const data = encode ? encode(row, this.#rows) : row;
      const ms = time && toMilliseconds(time(row, this.#rows), itsTime);
      piece.add(data, theRecord);
      if (ms !== undefined) this.#times.push(ms);
      this.#rows++;
    }
    return true;
  }

  #push(batcher: Batcher, flush = false): ReadyBatch[] {
    const times = Float64Array.from(this.#times);
    this.#times = [];
    const [data, lengths] = this.#piece.take();
    batcher.push(data, lengths, times);
    release(own(data));
    if (flush) batcher.flush();
    const batches = batcher.take();
    this.#batches += batches.length;
    for (const { records } of batches) this.#batchedRows += records;
    if (!flush && this.#batches + SPARE_BATCHES >= this.#maxBatches) this.full = true;
    return batches;
  }
}
