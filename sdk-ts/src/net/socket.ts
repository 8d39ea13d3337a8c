import { KeymootError } from "../errors.ts";

/** The longest Noise message, and so the longest WebSocket message. */
export const MAX_FRAME = 65_535;
/** Frames that may wait unread before the socket is paused. */
const MAX_UNREAD = 32;
const CONNECTING = 0;
/** A browser does not tell a page why a socket failed. */
const UNEXPLAINED =
  "it is down, or the policy's `origins` or the page's `connect-src` keeps this page from it";

/** What a browser's WebSocket and `ws` have in common, and the extras that only `ws` has. */
export interface Socket {
  binaryType: string;
  readonly readyState: number;
  readonly bufferedAmount: number;
  send(data: Uint8Array<ArrayBuffer>): void;
  close(): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "open" | "close" | "error", listener: (event: object) => void): void;
  terminate?(): void;
  pause?(): void;
  resume?(): void;
}

/** A WebSocket as binary frames that are read one at a time. */
export class Frames {
  /** Resolves once the socket is open, or never will be. */
  readonly opened: Promise<unknown>;
  readonly #socket: Socket;
  readonly #unread: Uint8Array[] = [];
  #wake?: () => void;
  #failure?: KeymootError;

  constructor(socket: Socket) {
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.addEventListener("message", ({ data }) => {
      if (!(data instanceof ArrayBuffer) || data.byteLength > MAX_FRAME)
        return this.close("it sent a bad frame");
      if (this.#unread.push(new Uint8Array(data)) > MAX_UNREAD) socket.pause?.();
      this.#wake?.();
    });
    socket.addEventListener("error", (event) =>
      this.close("message" in event ? String(event.message) : UNEXPLAINED),
    );
    socket.addEventListener("close", () => this.close("the connection was closed"));
    this.opened = new Promise((resolve) => {
      if (socket.readyState !== CONNECTING) resolve(undefined);
      for (const type of ["open", "close"] as const) socket.addEventListener(type, resolve);
    });
  }

  get isClosed(): boolean {
    return this.#failure !== undefined;
  }

  /** Bytes that the other side has not yet taken. */
  get backlog(): number {
    return this.#socket.bufferedAmount;
  }

  send(frame: Uint8Array): void {
    if (this.#failure) throw this.#failure;
    this.#socket.send(frame as Uint8Array<ArrayBuffer>);
  }

  async next(): Promise<Uint8Array> {
    for (;;) {
      const frame = this.#unread.shift();
      if (frame) return frame;
      if (this.#failure) throw this.#failure;
      this.#socket.resume?.();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  close(why: string): void {
    if (this.#failure) return;
    this.#failure = new KeymootError("UNAVAILABLE", why);
    // A closing handshake would wait on a peer that may be hung.
    if (this.#socket.terminate) this.#socket.terminate();
    else this.#socket.close();
    this.#wake?.();
  }
}
