import { sweepAfter } from "./sweeper.ts";

/** What a member may send ahead of this one. */
const MAX_UNREAD = { pieces: 1024, bytes: 128 << 20 };

/** The pieces that have come for one sitting, by sender. */
export class Inbox {
  readonly #unread = new Map<number, Uint8Array[]>();
  readonly #held = { pieces: 0, bytes: 0 };
  #wake?: () => void;
  #failure?: Error;

  put(from: number, piece: Uint8Array): void {
    if (this.#failure) return;
    const queue = this.#unread.get(from) ?? [];
    this.#unread.set(from, queue);
    queue.push(piece);
    this.#held.bytes += piece.length;
    if (++this.#held.pieces > MAX_UNREAD.pieces || this.#held.bytes > MAX_UNREAD.bytes)
      this.close("a member sent more than the computation calls for");
    this.#wake?.();
  }

  async take(from: number): Promise<Uint8Array> {
    for (;;) {
      if (this.#failure) throw this.#failure;
      const piece = this.#unread.get(from)?.shift();
      if (piece) {
        this.#held.pieces--;
        this.#held.bytes -= piece.length;
        sweepAfter(piece.length);
        return piece;
      }
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  close(why: string): void {
    this.#failure ??= new Error(why);
    for (const piece of [...this.#unread.values()].flat()) piece.fill(0);
    this.#unread.clear();
    this.#wake?.();
  }
}
