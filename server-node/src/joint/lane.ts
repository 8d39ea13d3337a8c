// A connection between two members of a sitting.
//
// It begins as any Noise session, inside which the caller sends two fresh keys. Node's AES-GCM carries the
// rest under those, since the computations send megabytes and it is many times faster than the core's cipher.

import { createCipheriv, createDecipheriv, createSecretKey, type KeyObject, randomBytes } from "node:crypto";
import { KeymootError } from "@keymoot/sdk";
import {
  CALLS,
  Channel,
  Frames,
  MAX_FRAME,
  MAX_MESSAGE,
  own,
  REPLY,
  release,
  type wasm,
} from "@keymoot/sdk/internal";
import * as v from "valibot";
import WebSocket from "ws";
import type { Context } from "../server/context.ts";
import { sweepAfter } from "./sweeper.ts";

const CIPHER = "aes-256-gcm";
const TAG_BYTES = 16;
/** How often to call a server whose load balancer keeps choosing another replica. */
const MAX_DIALS = 64;
/** A peer that leaves this much unread is cut off. */
const MAX_BACKLOG = 16 * MAX_MESSAGE;

/** Where frames are joined. A new buffer for each message would cost more than the cipher does. */
const assembly = Buffer.allocUnsafeSlow(MAX_MESSAGE);

/** One way of a lane. */
class Direction {
  readonly key: KeyObject;
  #sent = 0n;

  constructor(key: Uint8Array) {
    this.key = createSecretKey(key);
  }

  nextNonce(): Buffer {
    const nonce = Buffer.alloc(12);
    nonce.writeBigUInt64BE(this.#sent++, 4);
    return nonce;
  }
}

/** A message is the ciphertext, the tag and a byte that gives its type, in full frames and one that is not. */
export class Lane {
  readonly #frames: Frames;
  readonly #outward: Direction;
  readonly #inward: Direction;
  /** Large ciphertexts that the socket may still be writing. */
  readonly #unwritten: Uint8Array[] = [];

  /** It wipes `keys`. */
  constructor(frames: Frames, keys: Uint8Array, side: "caller" | "called") {
    const [first, second] = [new Direction(keys.subarray(0, 32)), new Direction(keys.subarray(32))];
    keys.fill(0);
    this.#frames = frames;
    [this.#outward, this.#inward] = side === "caller" ? [first, second] : [second, first];
  }

  /** Calls `server` until it reaches the replica that `params` names. */
  static async dial(
    { core, identity }: Context,
    server: wasm.Member,
    params: { sitting: string; instance: string },
    signal: AbortSignal,
  ): Promise<Lane> {
    for (let dials = 0; dials < MAX_DIALS; dials++) {
      signal.throwIfAborted();
      // A mask would cost a pass over every byte, and no one can choose these bytes to fool a proxy.
      const options = {
        maxPayload: MAX_FRAME,
        perMessageDeflate: false,
        generateMask: (mask: Buffer) => void mask.fill(0),
      };
      const frames = new Frames(new WebSocket(server.url, options));
      signal.addEventListener("abort", () => frames.close("the sitting is over"));
      const [channel, keys] = [await Channel.dial(frames, core, identity, server.id), randomBytes(64)];
      channel.send({ id: 0, method: "lane", params: { ...params, keys } });
      for await (const message of channel.messages()) {
        const { result } = v.parse(REPLY, message);
        if (v.is(CALLS.lane.result, result) && result.taken)
          return new Lane(channel.handOver(), keys, "caller");
        break;
      }
    }
    throw new KeymootError("UNAVAILABLE", "its load balancer never chose the replica that has the request");
  }

  send(type: number, message: Uint8Array): void {
    if (this.#frames.backlog > MAX_BACKLOG) throw new Error("it does not read");
    sweepAfter(message.length);
    const label = Uint8Array.of(type);
    const cipher = createCipheriv(CIPHER, this.#outward.key, this.#outward.nextNonce()).setAAD(label);
    let rest = cipher.update(message);
    if (this.#frames.backlog === 0) this.#unwritten.splice(0).forEach(release);
    if (rest.length >= MAX_FRAME) this.#unwritten.push(own(rest));
    for (; rest.length >= MAX_FRAME; rest = rest.subarray(MAX_FRAME))
      this.#frames.send(rest.subarray(0, MAX_FRAME));
    const tail = Buffer.concat([rest, cipher.final(), cipher.getAuthTag(), label]);
    for (let at = 0; at <= tail.length; at += MAX_FRAME) this.#frames.send(tail.subarray(at, at + MAX_FRAME));
  }

  async receive(): Promise<[type: number, message: Buffer]> {
    const frames: Uint8Array[] = [];
    do {
      if (frames.push(await this.#frames.next()) * MAX_FRAME > MAX_MESSAGE)
        throw new Error("it sent too much");
    } while (frames.at(-1)?.length === MAX_FRAME);
    let length = 0;
    for (const frame of frames) {
      assembly.set(frame, length);
      length += frame.length;
      if (frame.length === MAX_FRAME) release(own(frame));
    }
    const sealed = assembly.subarray(0, length);
    const decipher = createDecipheriv(CIPHER, this.#inward.key, this.#inward.nextNonce(), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(sealed.subarray(-1)).setAuthTag(sealed.subarray(-1 - TAG_BYTES, -1));
    const message = decipher.update(sealed.subarray(0, -1 - TAG_BYTES));
    decipher.final();
    sweepAfter(length);
    return [sealed.readUInt8(length - 1), message];
  }

  close(): void {
    this.#frames.close("it left the sitting");
  }
}
