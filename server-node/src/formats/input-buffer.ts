import { release } from "@keymoot/sdk/internal";

const LF = 0x0a;
const CR = 0x0d;

/** Larger chunks are read in pieces of this size, which bounds the text and the records held at once. */
const PIECE_BYTES = 64 * 1024;

/** An unfinished row is scanned again as it grows. Capping the scans per byte read keeps time linear. */
const SCANS_PER_BYTE = 8;

/** The bytes that have been read and not yet handed out. Offsets count from the first of them. */
export class InputBuffer {
  /** Whether the source is exhausted. */
  ended = false;
  readonly maxRowBytes: number;
  readonly #pieces: AsyncGenerator<Uint8Array>;
  readonly #reuse: boolean;
  #memory = new ArrayBuffer(0);
  #store = Buffer.from(this.#memory);
  #start = 0;
  #end = 0;
  #scanBudget = 0;
  /** A read that outlasted the wait for it. */
  #pending?: Promise<IteratorResult<Uint8Array>>;

  constructor(chunks: AsyncIterable<Uint8Array>, maxRowBytes: number, reuse = false) {
    this.#reuse = reuse;
    this.#pieces = inPieces(chunks);
    this.maxRowBytes = maxRowBytes;
  }

  get length(): number {
    return this.#end - this.#start;
  }

  bytes(from = 0): Buffer {
    return this.#store.subarray(this.#start + from, this.#end);
  }

  /**
   * The whole lines from `from` on, one character per byte, so that offsets in the text are offsets in the
   * bytes. Every line ends in "\n": a bare CR reads as one, and an unterminated last line gains one.
   * They stop at the limit for a row, so that no verdict depends on how far the reading has run ahead.
   */
  lines(from: number): string {
    let text = this.bytes(from).toString("latin1", 0, this.maxRowBytes + 1);
    // A CR at the very end may be the first half of a CRLF, so it waits for the next byte.
    if (hasBareCr(text)) text = text.replace(/\r(?=[^\n])/g, "\n");
    if (!this.endsWithinLimit(from)) return text.slice(0, text.lastIndexOf("\n", this.maxRowBytes - 1) + 1);
    return text === "" || text.endsWith("\n") ? text : `${text}\n`;
  }

  /** Whether {@link lines} gives all the rest of the input. */
  endsWithinLimit(from: number): boolean {
    return this.ended && !this.passesLimit(from);
  }

  passesLimit(from: number): boolean {
    return this.length - from > this.maxRowBytes;
  }

  /** Hands out the next bytes without copying. Only with `reuse` does a later `fill` overwrite them. */
  take(count: number): Uint8Array {
    const taken = new Uint8Array(this.#memory, this.#start, count);
    this.#start += count;
    return taken;
  }

  /** As `take`, for a caller that has a view of the bytes already. */
  skip(count: number): void {
    this.#start += count;
  }

  /**
   * Reads until a scan from `scanFrom` is worth its cost, the unfinished row at `rowStart` passes the limit,
   * or the source ends. It gives up sooner if `patience` runs out, and takes the time that it waits from that.
   */
  async fill(scanFrom: number, rowStart: number, patience?: { ms: number }): Promise<void> {
    let lineEnded = false;
    for (;;) {
      this.#pending ??= this.#pieces.next();
      const next = await (patience ? within(patience, this.#pending) : this.#pending);
      if (!next) return;
      this.#pending = undefined;
      const { done, value: piece } = next;
      if (done) {
        this.ended = true;
        return;
      }
      lineEnded ||= this.#store[this.#end - 1] === CR || piece.includes(LF) || piece.includes(CR);
      this.#append(piece);
      this.#scanBudget += SCANS_PER_BYTE * piece.length;
      const cost = this.length - scanFrom;
      if ((lineEnded && cost <= this.#scanBudget) || this.passesLimit(rowStart)) {
        this.#scanBudget -= cost;
        return;
      }
    }
  }

  async close(): Promise<void> {
    const closed = this.#pieces.return(undefined);
    // Behind a pending read, it would not end until more input came.
    if (this.#pending) closed.catch(() => {});
    else await closed;
  }

  #append(piece: Uint8Array): void {
    if (this.#end + piece.length > this.#store.length) {
      const kept = this.bytes();
      const needed = 2 * kept.length + piece.length;
      if (!this.#reuse || needed > this.#store.length) {
        this.#memory = new ArrayBuffer(needed);
        this.#store = Buffer.from(this.#memory);
      }
      this.#start = 0;
      this.#end = kept.copy(this.#store);
    }
    this.#store.set(piece, this.#end);
    this.#end += piece.length;
  }
}

function within<T>(patience: { ms: number }, pending: Promise<T>): Promise<T | undefined> {
  const started = performance.now();
  return new Promise((resolve, reject) => {
    let waiting = true;
    const timer = setTimeout(() => {
      [waiting, patience.ms] = [false, 0];
      resolve(undefined);
    }, patience.ms);
    pending
      .then((value) => {
        if (waiting) patience.ms = Math.max(0, patience.ms - (performance.now() - started));
        resolve(value);
      }, reject)
      .finally(() => clearTimeout(timer));
  });
}

async function* inPieces(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) yield chunk.subarray(at, at + PIECE_BYTES);
    release(chunk);
  }
}

/** Several times faster on CRLF text than a replacement that finds nothing. */
function hasBareCr(text: string): boolean {
  for (let at = text.indexOf("\r"); at !== -1; at = text.indexOf("\r", at + 2)) {
    if (text[at + 1] !== "\n") return true;
  }
  return false;
}

/** Decodes a part of the text that {@link InputBuffer.lines} gave. */
export function decodeUtf8(raw: string): string {
  return /[\x80-\xff]/.test(raw) ? Buffer.from(raw, "latin1").toString() : raw;
}

/** The number of line endings in `text` from `start` up to `end`. */
export function countLines(text: string, start: number, end: number): number {
  let count = 0;
  for (let at = text.indexOf("\n", start); at !== -1 && at < end; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
