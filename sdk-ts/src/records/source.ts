import { headLength, tailLength } from "../../wasm/keymoot.js";
import { KeymootError } from "../errors.ts";

/** Anything that can be read by byte range. */
export interface RangeSource {
  size: number;
  read(offset: number, length: number, signal?: AbortSignal): Promise<Uint8Array>;
}

/** An encrypted file. Only the parts that a call needs are read. */
export type Source = Uint8Array | ArrayBuffer | Blob | RangeSource;

/** The first read at each end of a file: enough for the whole head or tail of most. */
const PROBE_BYTES = 4096;

/** A file whose head and tail have been fetched. Nothing in them has been checked. */
export interface OpenFile {
  size: number;
  head: Uint8Array;
  tail: Uint8Array;
  /** Gives exactly `length` bytes, or throws. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

export async function openFile(source: Source, signal?: AbortSignal): Promise<OpenFile> {
  const ranges = rangesOf(source);
  const { size } = ranges;
  const read = async (offset: number, length: number): Promise<Uint8Array> => {
    signal?.throwIfAborted();
    const bytes = length === 0 ? new Uint8Array() : await ranges.read(offset, length, signal);
    if (bytes.length === length) return bytes;
    throw new KeymootError("DAMAGED_DATA", "the file is cut off, or changed while it was being read");
  };

  const probe = Math.min(size, PROBE_BYTES);
  const [start, end] = await Promise.all([read(0, probe), read(size - probe, probe)]);
  const [headSize, tailSize] = [headLength(start, size), tailLength(end, size)];
  const [head, tail] = await Promise.all([
    headSize <= probe ? start.subarray(0, headSize) : read(0, headSize),
    tailSize <= probe ? end.subarray(probe - tailSize) : read(size - tailSize, tailSize),
  ]);
  // Copied, because sending a view to a worker would send all of the buffer behind it.
  return { size, head: new Uint8Array(head), tail, read };
}

/** A buffer as long as a batch, with only `ranges` of it filled in. */
export async function readParts(
  file: OpenFile,
  batch: { offset: number; length: number },
  ranges: [start: number, end: number][] = [[0, batch.length]],
): Promise<Uint8Array> {
  const bytes = new Uint8Array(batch.length);
  await Promise.all(
    ranges.map(async ([start, end]) => bytes.set(await file.read(batch.offset + start, end - start), start)),
  );
  return bytes;
}

function rangesOf(source: Source): RangeSource {
  if (source instanceof ArrayBuffer) return rangesOf(new Uint8Array(source));
  if (source instanceof Uint8Array) {
    return { size: source.length, read: async (offset, length) => source.subarray(offset, offset + length) };
  }
  if (source instanceof Blob) {
    return {
      size: source.size,
      read: async (offset, length) =>
        new Uint8Array(await source.slice(offset, offset + length).arrayBuffer()),
    };
  }
  if (typeof source?.read === "function" && Number.isSafeInteger(source.size)) return source;
  throw new KeymootError(
    "INVALID_INPUT",
    "an encrypted file is a Uint8Array, ArrayBuffer, Blob or { size, read }",
  );
}
