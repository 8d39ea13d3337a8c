export interface InputRecord {
  /** The record's bytes, with its own line ending. A view into memory shared with neighbouring records. */
  data: Uint8Array;
  /** Whole milliseconds since the epoch, floored. Present on every record of an input or on none. */
  time?: number;
}

/**
 * Records that lie end to end. Each becomes an object only when it is asked for: thousands alive at once
 * would outlast a young collection, and then hold their memory until a full one.
 */
export class Run implements Iterable<InputRecord> {
  readonly #bytes: Uint8Array;
  readonly #sizes: number[] = [];
  readonly #times: number[] = [];

  /** `bytes` starts with the first record. */
  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get length(): number {
    return this.#sizes.length;
  }

  add(size: number, time: number | undefined): void {
    this.#sizes.push(size);
    if (time !== undefined) this.#times.push(time);
  }

  *[Symbol.iterator](): Iterator<InputRecord> {
    const { buffer, byteOffset } = this.#bytes;
    for (let i = 0, offset = byteOffset; i < this.#sizes.length; i++) {
      const data = new Uint8Array(buffer, offset, this.#sizes[i]);
      offset += data.length;
      yield this.#times.length > 0 ? { data, time: this.#times[i] } : { data };
    }
  }
}
