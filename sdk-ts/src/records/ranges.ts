// Which bytes of a file are fetched together.

import { isOwned, own } from "../threads/buffers.ts";

/** Anything that can be read by byte range. */
export interface RangeSource {
  size: number;
  read(offset: number, length: number, signal?: AbortSignal): Promise<Uint8Array>;
}

/** The first read at each end of a file: enough for the whole head or tail of most. */
export const PROBE_BYTES = 4096;
/** Neighbouring ranges are fetched as one, up to this size. */
const MERGED_BYTES = 1 << 20;

/** Gives exactly `length` bytes, or throws. */
export type Read = (offset: number, length: number) => Promise<Uint8Array>;

export interface Extent {
  offset: number;
  length: number;
}

/** A batch, and the parts of it that are needed, counted from its start. */
export interface Wanted extends Extent {
  ranges: [start: number, end: number][];
}

interface Run extends Extent {
  bytes?: Promise<Uint8Array>;
}

/**
 * Gives for each batch a function that fetches it, as a buffer of its length with only the wanted parts
 * filled in. Parts that touch share one read, which lives as long as their functions do.
 */
export function mergeReads<B extends Wanted>(
  read: Read,
  batches: B[],
): { batch: B; fetch(): Promise<Uint8Array> }[] {
  let run: Run | undefined;
  return batches.map((batch) => {
    const parts = batch.ranges.map(([start, end]) => {
      const [offset, length] = [batch.offset + start, end - start];
      if (run && run.offset + run.length === offset && run.length + length <= MERGED_BYTES)
        run.length += length;
      else run = { offset, length };
      return { run, start, at: offset - run.offset, length };
    });
    const fetch = async (): Promise<Uint8Array> => {
      const fetched = await Promise.all(
        parts.map(async ({ run, start, at, length }) => {
          run.bytes ??= read(run.offset, run.length);
          return { start, part: (await run.bytes).subarray(at, at + length) };
        }),
      );
      const only = fetched[0]?.part;
      if (isOwned(only) && only.length === batch.length && only.buffer.byteLength === batch.length)
        return only;
      const bytes = own(new Uint8Array(batch.length));
      for (const { start, part } of fetched) bytes.set(part, start);
      return bytes;
    };
    return { batch, fetch };
  });
}

/** Hands out a list's items, and keeps none that it has handed out. */
export function* drain<T>(items: T[]): Generator<T> {
  items.reverse();
  while (items.length > 0) yield items.pop() as T;
}
