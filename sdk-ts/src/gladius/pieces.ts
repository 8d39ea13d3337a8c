import { nextTurn, turnIsOver } from "../threads/turns.ts";

/** About a turn's work for the module, which runs on the caller's thread. */
const PIECE_BYTES = 1 << 20;

/** Cuts bytes up, and lets the event loop run between the pieces. */
export async function* piecesOf(bytes: Uint8Array, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  for (let offset = 0; offset < bytes.length; offset += PIECE_BYTES) {
    if (turnIsOver()) await nextTurn();
    signal?.throwIfAborted();
    yield bytes.subarray(offset, offset + PIECE_BYTES);
  }
}
