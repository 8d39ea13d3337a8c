import type { Fault, Verdict } from "../../wasm/keymoot.js";
import { KeymootError } from "../errors.ts";
import { asFailure, commonRefusal, type Failures, noQuorum } from "./failures.ts";
import type { Link } from "./link.ts";

/** How long a server may take over a cheap request before another is asked too. */
const PATIENCE_MS = 400;
/** Once a quorum is out of reach, how long to wait for the rest, to name all that are missing. */
const GRACE_MS = 500;
/** How long a server that was slow or down is asked last. */
const PENALTY_MS = 30_000;

export interface Gathering<A> {
  ask(link: Link, signal: AbortSignal): Promise<A>;
  /** Checks one answer. */
  judge(server: number, answer: A): Verdict | Promise<Verdict>;
  /** A guess at a server's time to answer. At 0, every server is asked at once. */
  costMs: number;
  signal?: AbortSignal;
}

export interface QuorumOptions {
  /** Servers to ask first, such as the nearest. By default each client starts at a random one. */
  prefer?: number[];
  /** Hears of each server that is caught cheating. By default, `console.warn`. */
  onFault?: (fault: Fault) => void;
}

/** Asks `t` servers, and more in place of those that are slow, down, unwilling or dishonest. */
export class Quorum {
  readonly links: Link[];
  readonly threshold: number;
  readonly #prefer: number[];
  readonly #onFault: (fault: Fault) => void;
  readonly #penalisedUntil = new Map<number, number>();
  readonly #firstChoice = Math.random();

  constructor(links: Link[], threshold: number, { prefer = [], onFault = warn }: QuorumOptions) {
    this.links = links;
    this.threshold = threshold;
    this.#prefer = prefer;
    this.#onFault = onFault;
  }

  /** Resolves once `judge` wants no more answers. */
  async gather<A>({ ask, judge, costMs, signal }: Gathering<A>): Promise<void> {
    signal?.throwIfAborted();
    const untried = this.#ranked();
    const spare = this.links.length - this.threshold;
    const failures: Failures = new Map();
    /** Servers that have been asked and have not answered. The late ones are not counted on. */
    const pending = new Map<number, { late: boolean }>();
    const answers: [server: number, answer: A][] = [];
    const done = new AbortController();
    const timers: ReturnType<typeof setTimeout>[] = [];
    let missing = this.threshold;
    let grace: "unstarted" | "running" | "over" = "unstarted";
    let wake = (): void => {};

    const after = (ms: number, action: () => void): void => {
      const fire = (): void => {
        action();
        wake();
      };
      timers.push(setTimeout(fire, ms));
    };
    const start = (link: Link): void => {
      const state = { late: false };
      pending.set(link.id, state);
      after(PATIENCE_MS + 2 * costMs, () => {
        state.late = true;
        if (pending.has(link.id)) this.#penalise(link.id, PENALTY_MS);
      });
      const fail = (error: unknown): void => {
        const failure = asFailure(error);
        if (done.signal.aborted) return;
        if (failure.code === "PEER_MISBEHAVED") this.#convict({ server: link.id, reason: failure.message });
        if (failure.code === "UNAVAILABLE") this.#penalise(link.id, PENALTY_MS);
        failures.set(link.id, failure);
      };
      ask(link, done.signal)
        .then((answer) => void answers.push([link.id, answer]), fail)
        .finally(() => {
          pending.delete(link.id);
          wake();
        });
    };
    signal?.addEventListener("abort", () => wake(), { signal: done.signal });

    try {
      while (missing > 0) {
        signal?.throwIfAborted();
        const refusal = commonRefusal(failures, spare);
        if (refusal) throw refusal;
        const hopeless = failures.size > spare;
        if (hopeless && grace === "unstarted") {
          grace = "running";
          after(GRACE_MS, () => {
            grace = "over";
          });
        }

        const expected = answers.length + [...pending.values()].filter(({ late }) => !late).length;
        const wanted = costMs === 0 || hopeless ? untried.length : missing - expected;
        for (const link of untried.splice(0, Math.max(wanted, 0))) start(link);

        const answer = answers.shift();
        if (answer) {
          const verdict = await judge(...answer);
          missing = verdict.missing;
          for (const fault of verdict.faults) {
            this.#convict(fault);
            failures.set(fault.server, new KeymootError("PEER_MISBEHAVED", fault.reason));
          }
        } else if (pending.size === 0 || (grace as string) === "over") {
          for (const server of pending.keys())
            failures.set(server, new KeymootError("UNAVAILABLE", "no answer"));
          throw noQuorum(failures, this.threshold, this.links.length);
        } else {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        }
      }
    } finally {
      done.abort();
      timers.forEach(clearTimeout);
    }
  }

  /** The `t` servers that the next request will go to first. */
  likely(): Uint16Array {
    return Uint16Array.from(this.#ranked().slice(0, this.threshold), ({ id }) => id);
  }

  /** Asks every server, for reports and for changes that must reach all. */
  async survey<A>(ask: (link: Link) => Promise<A>): Promise<{ answers: Map<number, A>; failures: Failures }> {
    const outcomes = await Promise.allSettled(this.links.map(ask));
    const report = { answers: new Map<number, A>(), failures: new Map<number, KeymootError>() };
    for (const [i, { id }] of this.links.entries()) {
      const outcome = outcomes[i];
      if (outcome?.status === "fulfilled") report.answers.set(id, outcome.value);
      else report.failures.set(id, asFailure(outcome?.reason));
    }
    return report;
  }

  /** Throws unless a survey heard from `needed` servers. */
  require(needed: number, failures: Failures): void {
    const spare = this.links.length - needed;
    if (failures.size > spare)
      throw commonRefusal(failures, spare) ?? noQuorum(failures, needed, this.links.length);
  }

  #ranked(): Link[] {
    const now = performance.now();
    const start = Math.floor(this.#firstChoice * this.links.length);
    const penalty = ({ id }: Link): number => Math.max(this.#penalisedUntil.get(id) ?? 0, now);
    const preference = ({ id }: Link): number =>
      this.#prefer.includes(id) ? this.#prefer.indexOf(id) : this.links.length;
    return [...this.links.slice(start), ...this.links.slice(0, start)].sort(
      (a, b) => penalty(a) - penalty(b) || preference(a) - preference(b),
    );
  }

  #penalise(server: number, ms: number): void {
    this.#penalisedUntil.set(server, Math.max(this.#penalisedUntil.get(server) ?? 0, performance.now() + ms));
  }

  #convict(fault: Fault): void {
    this.#penalise(fault.server, Number.MAX_SAFE_INTEGER);
    this.#onFault(fault);
  }
}

function warn({ server, reason }: Fault): void {
  console.warn(`keymoot: server ${server} ${reason}`);
}
