// Keeps a long job within bounds: in memory, and in how long it holds the caller's thread.

import { release } from "../threads/buffers.ts";
import type { Engine } from "../threads/engine.ts";
import { nextTurn, turnIsOver } from "../threads/turns.ts";

/** Batches of about this size in all are under way at once, however many cores there are. */
const BYTES_IN_FLIGHT = 10 << 20;

/** Maps in order, as `Engine.pipeline` does, and takes no more items while those under way are too large. */
export async function* boundedPipeline<I, O>(
  engine: Engine,
  items: AsyncIterable<I> | Iterable<I>,
  sizeOf: (item: I) => number,
  map: (item: I) => Promise<O>,
): AsyncGenerator<O> {
  let inFlight = 0;
  let wake = (): void => {};
  async function* admitted(): AsyncGenerator<I> {
    for await (const item of items) {
      inFlight += sizeOf(item);
      yield item;
      while (inFlight >= BYTES_IN_FLIGHT) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      if (turnIsOver()) await nextTurn();
    }
  }
  const sized = async (item: I): Promise<[number, O]> => [sizeOf(item), await map(item)];
  try {
    for await (const [size, result] of engine.pipeline(admitted(), sized)) {
      yield result;
      inFlight -= size;
      wake();
    }
  } finally {
    inFlight = 0;
    wake();
  }
}

/** Joins pieces of any total size. It empties the list. */
export async function joinPaced(pieces: Uint8Array[]): Promise<Uint8Array<ArrayBuffer>> {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let end = whole.length;
  for (let piece = pieces.pop(); piece; piece = pieces.pop()) {
    end -= piece.length;
    whole.set(piece, end);
    release(piece);
    if (turnIsOver()) await nextTurn();
  }
  return whole;
}
