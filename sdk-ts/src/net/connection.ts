import * as v from "valibot";
import { openSocket, unref } from "#platform";
import type { Core, Identity, Member } from "../../wasm/keymoot.js";
import { KeymootError, messageOf } from "../errors.ts";
import { Channel } from "./channel.ts";
import { CALLS, type Method, type Params, REPLY, type Result } from "./protocol.ts";
import { Frames } from "./socket.ts";

const HANDSHAKE_MS = 4_000;

/** A call's parameters, or a way to make them for the session that they will travel on. */
export type ParamsFor<M extends Method> = Params<M> | ((binding: Uint8Array) => Promise<Params<M>>);

/** One connection to one server, on which many calls can wait at once. */
export class Connection {
  readonly #frames: Frames;
  readonly #channel: Promise<Channel>;
  readonly #waiting = new Map<number, { resolve(result: unknown): void; reject(error: unknown): void }>();
  #nextId = 0;

  constructor(core: Core, caller: Identity, server: Member) {
    this.#frames = new Frames(openSocket(server.url));
    const deadline = setTimeout(
      () => this.close(`no handshake within ${HANDSHAKE_MS / 1000} s`),
      HANDSHAKE_MS,
    );
    unref(deadline);
    this.#channel = Channel.dial(this.#frames, core, caller, server.id).finally(() => clearTimeout(deadline));
    void this.#listen();
  }

  get isClosed(): boolean {
    return this.#frames.isClosed;
  }

  async call<M extends Method>(method: M, given: ParamsFor<M>): Promise<Result<M>> {
    const channel = await this.#channel;
    const params = typeof given === "function" ? await given(channel.binding) : given;
    if (this.isClosed) throw new KeymootError("UNAVAILABLE", "the connection was closed");
    const id = this.#nextId++;
    channel.send({ id, method, params });
    const result = await new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
    const parsed = v.safeParse(CALLS[method].result, result);
    if (!parsed.success) throw new KeymootError("PEER_MISBEHAVED", "sent a malformed answer");
    return parsed.output;
  }

  close(why: string): void {
    this.#frames.close(why);
  }

  async #listen(): Promise<void> {
    try {
      for await (const message of (await this.#channel).messages()) {
        const reply = v.safeParse(REPLY, message);
        if (!reply.success) throw new Error("it sent a malformed reply");
        const { id, result, error } = reply.output;
        const caller = this.#waiting.get(id);
        this.#waiting.delete(id);
        if (error) caller?.reject(KeymootError.from(error));
        else caller?.resolve(result);
      }
    } catch (error) {
      this.close(messageOf(error));
      for (const { reject } of this.#waiting.values())
        reject(new KeymootError("UNAVAILABLE", messageOf(error)));
      this.#waiting.clear();
    }
  }
}
