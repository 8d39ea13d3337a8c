import { decode, encode } from "@msgpack/msgpack";
import type { Core, Handshake, Identity, Session } from "../../wasm/keymoot.js";
import { KeymootError, messageOf } from "../errors.ts";
import type { Frames } from "./socket.ts";

/** The longest request or answer. */
export const MAX_MESSAGE = 8 << 20;

/** MessagePack values over a Noise session. Any failure closes it. */
export class Channel {
  /** The key that the other side has proved it holds. */
  readonly peer: string;
  /** The same at both ends, and at no other session's. */
  readonly binding: Uint8Array;
  /** The longest message that `receive` accepts. */
  limit = MAX_MESSAGE;
  readonly #frames: Frames;
  readonly #session: Session;
  #handedOver = false;

  private constructor(frames: Frames, session: Session) {
    this.#frames = frames;
    this.#session = session;
    this.peer = session.peer;
    this.binding = session.binding;
  }

  static async dial(frames: Frames, core: Core, caller: Identity, server: number): Promise<Channel> {
    await frames.opened;
    return Channel.#shake(frames, core.dial(caller, server));
  }

  static async accept(frames: Frames, core: Core, server: Identity): Promise<Channel> {
    return Channel.#shake(frames, core.answer(server, await frames.next()));
  }

  static async #shake(frames: Frames, handshake: Handshake): Promise<Channel> {
    let reply: Uint8Array;
    try {
      frames.send(handshake.message);
      reply = await frames.next();
    } catch (error) {
      handshake.free();
      throw error;
    }
    const session = handshake.finish(reply);
    const last = session.lastMessage;
    if (last) frames.send(last);
    return new Channel(frames, session);
  }

  send(value: unknown): void {
    if (this.#frames.isClosed) return;
    const message = encode(value, { ignoreUndefined: true });
    if (message.length > MAX_MESSAGE) {
      throw new KeymootError("LIMIT_EXCEEDED", `a message is over the limit of ${MAX_MESSAGE} bytes`);
    }
    for (const frame of this.#session.send(message)) this.#frames.send(frame);
  }

  /** The messages that arrive. It ends only by throwing, and the channel is then closed. */
  async *messages(): AsyncGenerator<unknown, never> {
    try {
      for (;;) {
        const message = this.#session.receive(await this.#frames.next(), this.limit);
        // The decoder makes room for an array before it has seen the items.
        if (message) yield decode(message, { maxArrayLength: Math.min(message.length, 1 << 16) });
      }
    } catch (error) {
      throw new KeymootError("UNAVAILABLE", messageOf(error));
    } finally {
      if (!this.#handedOver) this.#frames.close("the connection was closed");
      this.#session.free();
    }
  }

  /** The socket, for another protocol. It stays open when the caller leaves `messages`, as it now must. */
  handOver(): Frames {
    this.#handedOver = true;
    return this.#frames;
  }
}
