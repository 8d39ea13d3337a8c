import { KeymootError } from "@keymoot/sdk";
import { MAX_RUN_MS, messageOf, type Params, type wasm } from "@keymoot/sdk/internal";
import { formatDuration } from "../duration.ts";
import type { Context } from "./context.ts";
import type { SharedMail } from "./shared-mail.ts";

/** How long a protocol waits for one message, and then again if its sender has said that it is at work. */
const ROUND_MS = 30_000;
const REASSURE_MS = 10_000;
/** Long enough to find that word, if it came to another replica. */
const LOOK_MS = 500;
/** Messages from one server that may wait unread. It may be ahead of this one, but not by much. */
const MAX_UNREAD = 32;

/** What a multi-round protocol needs from the server's main thread. */
export interface ProtocolHost {
  send(run: string, to: number, message: Uint8Array): void;
  receive(run: string, from: number): Promise<Uint8Array>;
  persist(key: wasm.KeyInfo, storedShare: Uint8Array): Promise<void>;
}

interface Run {
  sent: Map<number, number>;
  received: Map<number, number>;
  stop: AbortController;
}

/** Carries the messages of multi-round protocols between servers, in order and exactly once. */
export class PostOffice {
  readonly #context: Pick<Context, "peers">;
  readonly #runs = new Map<string, Run>();
  /** By sender, then by run and step. A message may come before the order that starts its run. */
  readonly #unread = new Map<number, Map<string, Uint8Array>>();
  readonly #readers = new Map<string, () => void>();

  readonly #shared?: SharedMail;

  /** With `shared`, a message may arrive at any replica. */
  constructor(context: Pick<Context, "peers">, shared?: SharedMail) {
    this.#shared = shared;
    this.#context = context;
  }

  /** Carries the messages of `run` while `protocol` is in progress, or until `stop` fires. */
  async during<T>(run: string, stop: AbortController, protocol: () => Promise<T>): Promise<T> {
    this.#runs.set(run, { sent: new Map(), received: new Map(), stop });
    // Some protocols leave servers waiting for minutes, while a few of them compute.
    const reassuring = setInterval(() => {
      for (const peer of this.#context.peers)
        void Promise.allSettled([
          peer.call("peer", { run, step: "working", message: new Uint8Array() }, { timeoutMs: ROUND_MS }),
        ]);
    }, REASSURE_MS);
    const tooLong = unavailable(`the servers had not finished after ${formatDuration(MAX_RUN_MS)}`);
    const deadline = setTimeout(() => stop.abort(tooLong), MAX_RUN_MS);
    try {
      return await protocol();
    } finally {
      clearInterval(reassuring);
      clearTimeout(deadline);
      this.#runs.delete(run);
    }
  }

  /** Does not wait: a message that cannot be delivered stops the run at its next `receive`. */
  send(run: string, to: number, message: Uint8Array): void {
    const { sent, stop } = this.#run(run);
    const peer = this.#context.peers.find(({ id }) => id === to);
    peer
      ?.call("peer", { run, step: advance(sent, to), message }, { timeoutMs: ROUND_MS })
      .catch((error: unknown) =>
        stop.abort(unavailable(`server ${to} cannot be reached (${messageOf(error)})`)),
      )
      .finally(() => message.fill(0));
  }

  async receive(run: string, from: number): Promise<Uint8Array> {
    const { received, stop } = this.#run(run);
    const slot = `${run} ${advance(received, from)}`;
    let message: Uint8Array | undefined;
    do message = await this.#take(from, slot, ROUND_MS, stop);
    while (!message && (await this.#take(from, `${run} working`, LOOK_MS, stop)));
    if (!message) stop.abort(unavailable(`server ${from} sent nothing for ${ROUND_MS / 1000} s`));
    if (!message || stop.signal.aborted) throw stop.signal.reason;
    // By then the worker has its own copy.
    setImmediate(() => message.fill(0));
    return message;
  }

  async deliver(from: number, { run, step, message }: Params<"peer">): Promise<void> {
    const slot = `${run} ${step}`;
    if (this.#shared && !this.#runs.has(run)) await this.#shared.leave(from, slot, message);
    else this.#shelve(from, slot, message);
  }

  /** The message in a slot, if it is there within `ms`. */
  async #take(
    from: number,
    slot: string,
    ms: number,
    stop: AbortController,
  ): Promise<Uint8Array | undefined> {
    const unread = this.#unreadFrom(from);
    if (!unread.has(slot) && !stop.signal.aborted) {
      const done = new AbortController();
      let deadline: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        deadline = setTimeout(resolve, ms);
        this.#shared?.collect(from, slot, done.signal).then(
          (message) => message && this.#shelve(from, slot, message),
          (error: unknown) => stop.abort(error),
        );
        this.#readers.set(`${from} ${slot}`, resolve);
        stop.signal.addEventListener("abort", () => resolve(), { signal: done.signal });
      });
      done.abort();
      clearTimeout(deadline);
      this.#readers.delete(`${from} ${slot}`);
    }
    const message = unread.get(slot);
    unread.delete(slot);
    return message;
  }

  #shelve(from: number, slot: string, message: Uint8Array): void {
    const unread = this.#unreadFrom(from);
    unread.set(slot, message);
    // The oldest go first: they are left over from runs that failed.
    for (const [old, bytes] of unread) {
      if (unread.size <= MAX_UNREAD) break;
      unread.delete(old);
      bytes.fill(0);
    }
    this.#readers.get(`${from} ${slot}`)?.();
  }

  #unreadFrom(server: number): Map<string, Uint8Array> {
    const unread = this.#unread.get(server) ?? new Map();
    this.#unread.set(server, unread);
    return unread;
  }

  #run(id: string): Run {
    const run = this.#runs.get(id);
    if (!run) throw unavailable("the run is over");
    return run;
  }
}

function advance(steps: Map<number, number>, server: number): number {
  const step = steps.get(server) ?? 0;
  steps.set(server, step + 1);
  return step;
}

function unavailable(message: string): KeymootError {
  return new KeymootError("UNAVAILABLE", message);
}
