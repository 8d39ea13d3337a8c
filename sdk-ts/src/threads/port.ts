// Calls between threads, with errors that keep their codes.

import { type BirpcReturn, createBirpc } from "birpc";
import { KeymootError, type PlainError } from "../errors.ts";
import { own, ownedIn } from "./buffers.ts";

export interface Port {
  /** The buffers in `transfer` may be moved, and not copied. */
  post(message: unknown, transfer?: ArrayBuffer[]): void;
  listen(handler: (message: unknown) => void): void;
}

export interface Thread extends Port {
  onFailure(handler: (error: Error) => void): void;
  /** Whether the thread should keep the process alive. */
  keepAlive(busy: boolean): void;
  terminate(): void;
}

/** The functions of `Api`, wherever they run. */
export type Remote<Api> = {
  [K in keyof Api]: Api[K] extends (...args: infer A) => infer R
    ? (...args: A) => Promise<Awaited<R>>
    : never;
};

interface Envelope {
  /** birpc's field for what a function threw. */
  e?: unknown;
  plain?: PlainError;
  /** The bytes in the message that now belong to its receiver. */
  moved?: ArrayBufferView[];
}

/** Offers `local` to the other end of a port, and gives the functions that it offers. */
export function talk<Api extends object>(port: Port, local: object): BirpcReturn<Api, object> {
  return createBirpc<Api, object>(local, {
    post(message: object) {
      const moved = ownedIn(message);
      port.post(
        { ...message, moved },
        moved.map(({ buffer }) => buffer),
      );
    },
    on: (handler) =>
      port.listen((message) => {
        (message as Envelope).moved?.forEach(own);
        handler(message);
      }),
    timeout: -1,
    // A function of this name is on a hot path, and is called without waiting for it.
    eventNames: ["deliver" as keyof Api],
    serialize: ({ e, ...rest }: Envelope) =>
      e instanceof KeymootError ? { ...rest, plain: e.toJSON() } : { ...rest, e },
    deserialize: ({ plain, ...rest }: Envelope) => (plain ? { ...rest, e: KeymootError.from(plain) } : rest),
  });
}

/** The body of a worker: the first message is its set-up, and the rest are calls. */
export function serveThread<Setup, Parent extends object = object>(
  port: Port,
  create: (setup: Setup, parent: Remote<Parent>) => object,
): void {
  let onCall: ((message: unknown) => void) | undefined;
  port.listen((message) => {
    if (onCall) return onCall(message);
    const api = {};
    const listen = (handler: typeof onCall): void => {
      onCall = handler;
    };
    const parent = talk<Parent>({ post: port.post, listen }, api);
    Object.assign(api, create(message as Setup, parent as Remote<Parent>));
  });
}
