import { once } from "node:events";
import type { WebSocket } from "ws";
import { within } from "./within.ts";

const GOING_AWAY = 1001;
/** How long clients have to take their last answers. */
const FAREWELL_MS = 1000;

/** One connection, as far as stopping is concerned. */
export interface Visit {
  readonly socket: WebSocket;
  calls: number;
  /** Another key server, whose messages a call in progress may be waiting for. */
  isPeer: boolean;
}

/** Knows the open connections and the calls in progress, so that the server can stop without losing one. */
export class Traffic {
  readonly #visits = new Set<Visit>();
  #calls = 0;
  #draining = false;
  #onIdle?: () => void;

  get connections(): number {
    return this.#visits.size;
  }

  /** It counts those whose caller has gone, too. */
  get calls(): number {
    return this.#calls;
  }

  arrive(socket: WebSocket): Visit {
    const visit = { socket, calls: 0, isPeer: false };
    this.#visits.add(visit);
    socket.once("close", () => this.#visits.delete(visit));
    return visit;
  }

  /**
   * Whether to take a call. One that is not taken gets no answer: its connection is about to close, and
   * the client then asks again, which behind a load balancer reaches another replica.
   */
  begin(visit: Visit, method: string): boolean {
    if (this.#draining && !visit.isPeer && method !== "hello") {
      this.#dismissIfIdle(visit);
      return false;
    }
    visit.calls++;
    this.#calls++;
    return true;
  }

  end(visit: Visit): void {
    visit.calls--;
    if (this.#draining) this.#dismissIfIdle(visit);
    if (--this.#calls === 0) this.#onIdle?.();
  }

  /** Takes no new work, waits up to `patienceMs` for the rest, and closes every connection. */
  async drain(patienceMs: number): Promise<void> {
    this.#draining = true;
    for (const visit of this.#visits) this.#dismissIfIdle(visit);
    const idle = new Promise<void>((resolve) => {
      this.#onIdle = resolve;
    });
    if (this.#calls > 0) await within(patienceMs, idle);

    const sockets = [...this.#visits].map(({ socket }) => socket);
    for (const socket of sockets) socket.close(GOING_AWAY);
    await within(FAREWELL_MS, Promise.allSettled(sockets.map((socket) => once(socket, "close"))));
  }

  #dismissIfIdle({ socket, calls, isPeer }: Visit): void {
    if (calls === 0 && !isPeer) socket.close(GOING_AWAY);
  }
}
