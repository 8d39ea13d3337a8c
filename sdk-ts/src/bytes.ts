import { KeymootError } from "./errors.ts";

/** Bytes, or a string that stands for its UTF-8 encoding, with no normalisation. */
export type Bytes = Uint8Array | string;

const encoder = new TextEncoder();

/** `what` names the value in the error. */
export function toBytes(value: unknown, what: () => string): Uint8Array {
  if (value instanceof Uint8Array) return value;
  if (typeof value !== "string") {
    throw new KeymootError("INVALID_INPUT", `${what()} is neither a string nor a Uint8Array`);
  }
  // An encoder would quietly put U+FFFD in its place.
  if (!value.isWellFormed()) throw new KeymootError("INVALID_INPUT", `${what()} holds a lone surrogate`);
  return encoder.encode(value);
}

/** For text that the core stores as it is, and a policy rules on. */
export function checkText(name: string, text: unknown, labels: Record<string, string>): void {
  if (text !== undefined) toBytes(text, () => name);
  for (const part of Object.entries(labels ?? {}).flat()) toBytes(part, () => "a label");
}

/** For what is never text, such as a ciphertext: its base64, taken for UTF-8, would look damaged or forged. */
export function toBinary(value: unknown, what: () => string): Uint8Array {
  if (value instanceof Uint8Array) return value;
  const hint = typeof value === "string" ? ": decode it from its text first" : "";
  throw new KeymootError("INVALID_INPUT", `${what()} is not a Uint8Array${hint}`);
}

/** Whether it can be a list of values. Strings and bytes are iterable too, and would be taken apart. */
export function isCollection(value: unknown): value is object {
  return typeof value === "object" && value !== null && !ArrayBuffer.isView(value);
}

export function concat(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/** Lays values end to end, to cross into the core in one piece. It copies, so callers may reuse buffers. */
export class Packer {
  readonly #limit: number;
  #data = new Uint8Array(1024);
  #lengths: number[] = [];
  #size = 0;

  /** `limit` is the longest value that it accepts. */
  constructor(limit: number) {
    this.#limit = limit;
  }

  get count(): number {
    return this.#lengths.length;
  }

  get size(): number {
    return this.#size;
  }

  add(value: unknown, what: () => string): void {
    const bytes = toBytes(value, what);
    if (bytes.length > this.#limit) {
      throw new KeymootError("LIMIT_EXCEEDED", `${what()} is over the limit of ${this.#limit} bytes`);
    }
    const end = this.#size + bytes.length;
    if (end > this.#data.length) {
      const larger = new Uint8Array(Math.max(end, 2 * this.#data.length));
      larger.set(this.#data);
      this.#data = larger;
    }
    this.#data.set(bytes, this.#size);
    this.#lengths.push(bytes.length);
    this.#size = end;
  }

  /** Gives what was added, and starts again. */
  take(): [data: Uint8Array, lengths: Uint32Array] {
    const packed: [Uint8Array, Uint32Array] = [
      this.#data.slice(0, this.#size),
      Uint32Array.from(this.#lengths),
    ];
    this.#lengths = [];
    this.#size = 0;
    return packed;
  }
}
