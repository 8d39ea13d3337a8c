// Which job a sitting does next. The member with the lowest id leads: the others tell it which requests they
// have admitted, and it calls each one that all have. It can delay a request, but not add or change one.

import { KeymootError } from "@keymoot/sdk";

/** Requests that may wait at one member. */
const MAX_WAITING = 256;
/** Notes from one member that may wait. It can be ahead by the requests that this one is still admitting. */
const MAX_NOTES = 4 * MAX_WAITING;

/** What members tell each other, with a request's hash. Type 0 is a message of the computation itself. */
export const NOTE = { have: 1, quit: 2, serve: 3, drop: 4, fill: 5 } as const;

export interface Waiting {
  /** The request, on the sitting's thread. */
  handle: number;
  resolve(answer: Uint8Array): void;
  reject(error: unknown): void;
}

export class Agenda {
  readonly #me: number;
  readonly #leader: number;
  readonly #tell: (to: number, type: number, request: string) => void;
  readonly #waiting = new Map<string, Waiting>();
  /** At the leader: the requests that each other member has. */
  readonly #had = new Map<number, Set<string>>();
  /** At the others: the jobs that the leader has called. */
  readonly #called: (Waiting | "fill")[] = [];

  constructor(me: number, members: number[], tell: (to: number, type: number, request: string) => void) {
    this.#me = me;
    this.#leader = Math.min(...members);
    this.#tell = tell;
    if (this.#leads) for (const member of members) if (member !== me) this.#had.set(member, new Set());
  }

  get isEmpty(): boolean {
    return this.#waiting.size + this.#called.length === 0;
  }

  get #leads(): boolean {
    return this.#me === this.#leader;
  }

  has(request: string): boolean {
    return this.#waiting.has(request);
  }

  add(request: string, waiting: Waiting): void {
    if (this.#waiting.has(request)) throw new KeymootError("CONFLICT", "this request is here already");
    if (this.#waiting.size >= MAX_WAITING)
      throw new KeymootError("UNAVAILABLE", "too many requests are waiting");
    this.#waiting.set(request, waiting);
    if (!this.#leads) this.#tell(this.#leader, NOTE.have, request);
  }

  /** Only the leader drops a request, so that none is ever gone at one member when it is called. */
  quit(request: string): void {
    if (!this.#leads) return void this.#tell(this.#leader, NOTE.quit, request);
    this.#announce(NOTE.drop, request);
    this.#drop(request);
  }

  /** Throws at a note that no honest member sends. */
  hear(from: number, type: number, request: string): void {
    const had = this.#had.get(from);
    const obeys = from === this.#leader && this.#called.length < MAX_NOTES;
    const called = obeys && (type === NOTE.fill ? "fill" : type === NOTE.serve && this.#take(request));
    if (called) this.#called.push(called);
    else if (obeys && type === NOTE.drop) this.#drop(request);
    else if (had && type === NOTE.have && had.size < MAX_NOTES && request.length === 64) had.add(request);
    else if (had && type === NOTE.quit) this.quit(request);
    else throw new Error("it spoke out of turn");
  }

  /** The next job, if there is one yet. Requests come before the pool. */
  next(mayFill: boolean): Waiting | "fill" | undefined {
    if (!this.#leads) return this.#called.shift();
    const others = [...this.#had.values()];
    const request = [...this.#waiting.keys()].find((request) => others.every((had) => had.has(request)));
    if (request === undefined && !mayFill) return undefined;
    this.#announce(request === undefined ? NOTE.fill : NOTE.serve, request ?? "");
    return request === undefined ? "fill" : this.#take(request);
  }

  rejectAll(error: unknown): void {
    for (const job of [...this.#waiting.values(), ...this.#called.splice(0)])
      if (job !== "fill") job.reject(error);
    this.#waiting.clear();
  }

  #announce(type: number, request: string): void {
    for (const [member, had] of this.#had) {
      had.delete(request);
      this.#tell(member, type, request);
    }
  }

  #drop(request: string): void {
    this.#take(request)?.reject(new KeymootError("ABORTED", "not every member took the request in time"));
  }

  #take(request: string): Waiting | undefined {
    const waiting = this.#waiting.get(request);
    this.#waiting.delete(request);
    return waiting;
  }
}
