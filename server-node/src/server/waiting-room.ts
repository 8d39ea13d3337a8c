import type { Socket } from "node:net";

/** Connections that may be open at once without having shown who they are, and for how long. */
const CAPACITY = 512;
const PATIENCE_MS = 10_000;

/** One connection's place in the waiting room. */
export interface Seat {
  take(): void;
  leave(): void;
}

/** Limits unauthenticated connections, from the moment that TCP accepts them. */
export class WaitingRoom {
  readonly #deadlines = new Map<Socket, NodeJS.Timeout>();
  /** By their two ends, since TLS wraps a socket in another and does not say which. */
  readonly #accepted = new Map<string, Socket>();

  admit(socket: Socket): void {
    const [seat, ends] = [this.#seat(socket), endsOf(socket)];
    this.#accepted.set(ends, socket);
    socket.once("close", () => {
      seat.leave();
      if (this.#accepted.get(ends) === socket) this.#accepted.delete(ends);
    });
    seat.take();
  }

  seatOf(socket: Socket): Seat {
    return this.#seat(this.#accepted.get(endsOf(socket)) ?? socket);
  }

  #seat(socket: Socket): Seat {
    return {
      take: () => {
        if (this.#deadlines.has(socket) || socket.destroyed) return;
        // Turning out the longest waiter, not the newcomer, means that idle sockets cannot lock clients out.
        const [longest] = this.#deadlines.keys();
        if (longest && this.#deadlines.size >= CAPACITY) this.#turnOut(longest);
        this.#deadlines.set(
          socket,
          setTimeout(() => this.#turnOut(socket), PATIENCE_MS),
        );
      },
      leave: () => {
        clearTimeout(this.#deadlines.get(socket));
        this.#deadlines.delete(socket);
      },
    };
  }

  #turnOut(socket: Socket): void {
    this.#seat(socket).leave();
    socket.destroy();
  }
}

function endsOf({ localAddress, remoteAddress, remotePort }: Socket): string {
  return `${localAddress} ${remoteAddress} ${remotePort}`;
}
