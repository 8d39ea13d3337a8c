import { clientClosed, type KeymootError } from "../errors.ts";
import { asFailure, commonRefusal, type Failures, noQuorum } from "./failures.ts";
import { Gathering, type Question } from "./gathering.ts";
import type { Link } from "./link.ts";
import { Ranking, type RankingOptions } from "./ranking.ts";

export type QuorumOptions = RankingOptions;

/** The servers as one: a question goes to enough of them, and a survey to all. */
export class Quorum {
  readonly links: Link[];
  readonly threshold: number;
  readonly #ranking: Ranking;
  #closed = false;

  constructor(links: Link[], threshold: number, options: QuorumOptions) {
    this.links = links;
    this.threshold = threshold;
    this.#ranking = new Ranking(links, options);
  }

  /**
   * Asks `t` servers, and more in place of those that are slow, down, unwilling or dishonest.
   * Resolves once `judge` wants no more answers.
   */
  gather<A>(question: Question<A>): Promise<void> {
    return new Gathering(question, this.#ranking, this.threshold).run().catch((error: unknown) => {
      question.signal?.throwIfAborted();
      throw this.#closed ? clientClosed() : error;
    });
  }

  /** The `t` servers that the next request will go to first. */
  likely(): Uint16Array {
    return Uint16Array.from(this.#ranking.bestFirst().slice(0, this.threshold), ({ id }) => id);
  }

  /** Has a server asked last for a while. */
  penalise(server: number): void {
    this.#ranking.penalise(server);
  }

  /** Asks every server, for reports and for changes that must reach all. */
  async survey<A>(ask: (link: Link) => Promise<A>): Promise<{ answers: Map<number, A>; failures: Failures }> {
    const outcomes = await Promise.allSettled(this.links.map(ask));
    if (this.#closed) throw clientClosed();
    const report = { answers: new Map<number, A>(), failures: new Map<number, KeymootError>() };
    for (const [i, { id }] of this.links.entries()) {
      const outcome = outcomes[i];
      if (outcome?.status === "fulfilled") report.answers.set(id, outcome.value);
      else report.failures.set(id, asFailure(outcome?.reason));
    }
    return report;
  }

  /** The answers to a survey, if `needed` servers give one. */
  async hearFrom<A>(
    needed: number | "all",
    ask: (link: Link) => Promise<A>,
    signal: AbortSignal | undefined,
  ): Promise<Map<number, A>> {
    const { answers, failures } = await this.survey(ask);
    signal?.throwIfAborted();
    this.require(needed === "all" ? this.links.length : needed, failures);
    return answers;
  }

  /** Throws unless a survey heard from `needed` servers. */
  require(needed: number, failures: Failures): void {
    const spare = this.links.length - needed;
    if (failures.size > spare)
      throw commonRefusal(failures, spare) ?? noQuorum(failures, needed, this.links.length);
  }

  /** From here on a failure is the client's own, and no outage that is worth waiting out. */
  close(): void {
    this.#closed = true;
    for (const link of this.links) link.close();
  }
}
