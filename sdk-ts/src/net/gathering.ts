import type { Verdict } from "../../wasm/keymoot.js";
import { KeymootError } from "../errors.ts";
import { onAbort } from "./abort.ts";
import { asFailure, commonRefusal, type Failures, noQuorum } from "./failures.ts";
import type { Link } from "./link.ts";
import { deadlineFor } from "./protocol.ts";
import type { Ranking } from "./ranking.ts";

/** How long a server may take over a cheap request before another is asked too, and over a ping. */
const PATIENCE_MS = { answer: 400, ping: 350 };
/** How many times its guessed cost a request may take, on a server that shows signs of life. */
const SLACK = 12;
/** Once a quorum is out of reach, how long to wait for the rest, to name all that are missing. */
const GRACE_MS = 500;

export interface Question<A> {
  ask(link: Link, signal: AbortSignal): Promise<A>;
  /** Checks one answer. */
  judge(server: number, answer: A): Verdict | Promise<Verdict>;
  /** A guess at a server's time to answer. At 0, every server is asked at once. */
  costMs: number;
  /** How many good answers may be enough, if that is not the cluster's threshold. */
  needed?: number;
  /** Servers that have failed already, and are not to be asked. */
  failures?: Failures;
  signal?: AbortSignal;
}

/** One question's way to `t` good answers. Events only change the fields and wake `run`, which decides. */
export class Gathering<A> {
  readonly #question: Question<A>;
  readonly #ranking: Ranking;
  readonly #threshold: number;
  readonly #total: number;

  // A server moves from `#unasked` to `#awaited`, and from there to `#unjudged` or `#failures`.
  readonly #unasked: Link[];
  readonly #awaited = new Map<number, "due" | "late">();
  readonly #unjudged: [server: number, answer: A][] = [];
  readonly #failures: Failures;

  readonly #done = new AbortController();
  readonly #timers: ReturnType<typeof setTimeout>[] = [];
  #grace?: "running" | "over";
  #wake?: () => void;

  constructor(question: Question<A>, ranking: Ranking, threshold: number) {
    this.#question = question;
    this.#ranking = ranking;
    this.#threshold = question.needed ?? threshold;
    this.#failures = new Map(question.failures);
    const links = ranking.bestFirst();
    this.#unasked = links.filter(({ id }) => !this.#failures.has(id));
    this.#total = links.length;
  }

  async run(): Promise<void> {
    const { signal } = this.#question;
    const stopListening = onAbort(signal, () => this.#wake?.());
    try {
      for (let missing = this.#threshold; missing > 0; ) {
        signal?.throwIfAborted();
        this.#weighFailures();
        this.#askEnoughFor(missing);

        const next = this.#unjudged.shift();
        if (next) missing = await this.#judge(...next);
        else if (this.#awaited.size > 0 && this.#grace !== "over") await this.#nextEvent();
        else throw this.#noQuorum();
      }
    } finally {
      stopListening();
      this.#done.abort();
      this.#timers.forEach(clearTimeout);
    }
  }

  /** A refusal that rules out a quorum ends it at once. Other failures that do start the grace period. */
  #weighFailures(): void {
    const spare = this.#total - this.#threshold;
    const refusal = commonRefusal(this.#failures, spare);
    if (refusal) throw refusal;
    if (this.#failures.size <= spare || this.#grace) return;
    this.#grace = "running";
    this.#after(GRACE_MS, () => {
      this.#grace = "over";
    });
  }

  /** A late server may still answer, but is not counted on. */
  #askEnoughFor(missing: number): void {
    const due = [...this.#awaited.values()].filter((state) => state === "due").length;
    const everyone = this.#question.costMs === 0 || this.#grace;
    const wanted = everyone ? this.#total : Math.max(missing - due - this.#unjudged.length, 0);
    for (const link of this.#unasked.splice(0, wanted)) void this.#ask(link);
  }

  async #ask(link: Link): Promise<void> {
    const { ask, costMs } = this.#question;
    this.#awaited.set(link.id, "due");
    this.#watch(link, SLACK * costMs);
    try {
      this.#unjudged.push([link.id, await ask(link, this.#done.signal)]);
    } catch (error) {
      if (!this.#done.signal.aborted) this.#fail(link.id, asFailure(error));
    } finally {
      this.#awaited.delete(link.id);
      this.#wake?.();
    }
  }

  /** Asking others too would multiply a long request's work, so a server that answers pings gets `spareMs` more. */
  #watch(link: Link, spareMs: number): void {
    const isDue = (): boolean => this.#awaited.get(link.id) === "due" && !this.#done.signal.aborted;
    const giveUp = (): void => {
      if (!isDue()) return;
      this.#awaited.set(link.id, "late");
      this.#ranking.penalise(link.id);
    };
    if (spareMs <= PATIENCE_MS.ping) return void this.#after(PATIENCE_MS.answer + spareMs, giveUp);
    this.#after(PATIENCE_MS.answer, () => {
      if (!isDue()) return;
      let alive = false;
      const ping = link.call(
        "ping",
        {},
        { signal: this.#done.signal, timeoutMs: deadlineFor(this.#question.costMs) },
      );
      void Promise.allSettled([ping]).then(([{ status }]) => {
        alive = status === "fulfilled";
        if (alive && isDue()) this.#watch(link, spareMs - PATIENCE_MS.answer);
      });
      this.#after(PATIENCE_MS.ping, () => alive || giveUp());
    });
  }

  /** Returns how many more good answers it takes. */
  async #judge(server: number, answer: A): Promise<number> {
    const { faults, missing } = await this.#question.judge(server, answer);
    for (const fault of faults) this.#fail(fault.server, new KeymootError("PEER_MISBEHAVED", fault.reason));
    return missing;
  }

  #fail(server: number, failure: KeymootError): void {
    this.#failures.set(server, failure);
    if (failure.code === "UNAVAILABLE") this.#ranking.penalise(server);
    if (failure.code === "PEER_MISBEHAVED") this.#ranking.convict({ server, reason: failure.message });
  }

  #noQuorum(): KeymootError {
    for (const server of this.#awaited.keys())
      this.#failures.set(server, new KeymootError("UNAVAILABLE", "no answer"));
    return noQuorum(this.#failures, this.#threshold, this.#total);
  }

  #nextEvent(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #after(ms: number, action: () => void): void {
    const fire = (): void => {
      action();
      this.#wake?.();
    };
    this.#timers.push(setTimeout(fire, ms));
  }
}
