import type { Fault } from "../../wasm/keymoot.js";
import { KeymootError, messageOf } from "../errors.ts";
import type { Link } from "./link.ts";

/** How long a server that was slow or down is asked last. */
const PENALTY_MS = 30_000;

export interface RankingOptions {
  /** Servers to ask first, such as the nearest. By default each client starts at a random one. */
  prefer?: number[];
  /** Hears of each server that is caught cheating. By default, `console.warn`. */
  onFault?: (fault: Fault) => void;
}

/** The order in which a client asks the servers, from how they have behaved. */
export class Ranking {
  readonly #links: Link[];
  readonly #onFault: (fault: Fault) => void;
  readonly #penalisedUntil = new Map<number, number>();

  constructor(links: Link[], { prefer = [], onFault = warn }: RankingOptions) {
    if (!Array.isArray(prefer) || !prefer.every(Number.isInteger))
      throw new KeymootError("INVALID_INPUT", "`prefer` is a list of servers' ids, which are numbers");
    const start = Math.floor(Math.random() * links.length);
    const preference = ({ id }: Link): number => (prefer.includes(id) ? prefer.indexOf(id) : prefer.length);
    this.#links = [...links.slice(start), ...links.slice(0, start)].sort(
      (a, b) => preference(a) - preference(b),
    );
    this.#onFault = onFault;
  }

  bestFirst(): Link[] {
    const now = performance.now();
    const penalty = ({ id }: Link): number => Math.max(this.#penalisedUntil.get(id) ?? 0, now);
    return this.#links.toSorted((a, b) => penalty(a) - penalty(b));
  }

  penalise(server: number, ms = PENALTY_MS): void {
    this.#penalisedUntil.set(server, Math.max(this.#penalisedUntil.get(server) ?? 0, performance.now() + ms));
  }

  /** A cheater is reported, and from then on asked last. */
  convict(fault: Fault): void {
    this.penalise(fault.server, Number.MAX_SAFE_INTEGER);
    try {
      this.#onFault(fault);
    } catch (error) {
      // Otherwise a cheater could fail the call, or end the process, by way of the listener.
      warn({ ...fault, reason: `${fault.reason}, and onFault failed: ${messageOf(error)}` });
    }
  }
}

function warn({ server, reason }: Fault): void {
  console.warn(`keymoot: server ${server} ${reason}`);
}
