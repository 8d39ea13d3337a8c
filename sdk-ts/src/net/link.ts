import type { Core, Member } from "../../wasm/keymoot.js";
import { clientClosed, hasCode, KeymootError } from "../errors.ts";
import { onAbort } from "./abort.ts";
import { Connection, type ParamsFor } from "./connection.ts";
import type { Credentials } from "./credentials.ts";
import { deadlineFor, type Method, type Result } from "./protocol.ts";

export interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** The way to one server. It connects when needed, reconnects, and renews an expired grant. */
export class Link {
  readonly server: Member;
  readonly #core: Core;
  readonly #credentials: Credentials;
  #connection?: Connection;
  /** The `hello` on the current connection, and the grant that it presented. */
  #greeting?: { grant: unknown; welcome: Promise<Result<"hello">> };
  #greeted = false;
  #closed = false;

  constructor(core: Core, credentials: Credentials, server: Member) {
    this.server = server;
    this.#core = core;
    this.#credentials = credentials;
  }

  get id(): number {
    return this.server.id;
  }

  /** Whether a call would go out at once. */
  get isReady(): boolean {
    return this.#greeted && this.#connection?.isClosed === false;
  }

  call<M extends Exclude<Method, "hello">>(
    method: M,
    params: ParamsFor<M>,
    options?: CallOptions,
  ): Promise<Result<M>> {
    return this.#within(options, (connection) => connection.call(method, params));
  }

  /** The name by which the server knows this client. */
  principal(options?: CallOptions): Promise<string> {
    return this.#within(options, async (_, { principal }) => principal);
  }

  close(): void {
    this.#closed = true;
    this.#connection?.close("this client was closed");
  }

  #within<T>({ signal, timeoutMs = deadlineFor(0) }: CallOptions = {}, use: Use<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      signal?.throwIfAborted();
      const settle = <V>(how: (value: V) => void, value: V): void => {
        clearTimeout(deadline);
        stopListening();
        how(value);
      };
      const stopListening = onAbort(signal, () => settle(reject, signal?.reason));
      const deadline = setTimeout(() => {
        const why = `no answer within ${Math.round(timeoutMs / 1000)} s`;
        settle(reject, new KeymootError("UNAVAILABLE", why));
        this.#connection?.close(why);
      }, timeoutMs);
      const giveUpAt = performance.now() + timeoutMs;
      const wanted = (): boolean => !signal?.aborted && performance.now() < giveUpAt;
      this.#attempt(use, wanted).then(
        (value) => settle(resolve, value),
        (error: unknown) => settle(reject, error),
      );
    });
  }

  /** Tries again once for a grant that has expired, and once for a connection that had gone stale. */
  async #attempt<T>(use: Use<T>, wanted: () => boolean): Promise<T> {
    let mayReconnect = this.isReady;
    let renewed = false;
    for (;;) {
      if (this.#closed) throw clientClosed();
      const [connection, grant] = [this.#connect(), this.#credentials.grant()];
      try {
        const welcome = await this.#greet(connection, grant);
        if (!wanted()) throw new KeymootError("UNAVAILABLE", "the caller stopped waiting");
        return await use(connection, welcome);
      } catch (error) {
        if (!wanted()) throw error;
        if (hasCode(error, "GRANT_EXPIRED")) {
          if (renewed) throw new KeymootError("CLOCK_SKEW", `even a new grant is refused: ${error.message}`);
          this.#credentials.discard(grant);
          renewed = true;
        } else if (mayReconnect && connection.isClosed) mayReconnect = false;
        else throw error;
      }
    }
  }

  #connect(): Connection {
    if (!this.#connection || this.#connection.isClosed) {
      this.#connection = new Connection(this.#core, this.#credentials.identity, this.server);
      this.#greeting = undefined;
      this.#greeted = false;
    }
    return this.#connection;
  }

  async #greet(connection: Connection, grant: Promise<string | undefined>): Promise<Result<"hello">> {
    if (this.#greeting?.grant !== grant) {
      this.#greeting = { grant, welcome: grant.then((text) => connection.call("hello", { grant: text })) };
    }
    const greeting = this.#greeting;
    try {
      const welcome = await greeting.welcome;
      this.#greeted ||= this.#greeting === greeting;
      return welcome;
    } catch (error) {
      // The next call should not present a grant that was refused, as after a change of the issuer's key.
      if (hasCode(error, "DENIED", "CLOCK_SKEW")) this.#credentials.discard(grant);
      // The policy may come to know this client.
      if (this.#greeting === greeting) this.#greeting = undefined;
      throw error;
    }
  }
}

type Use<T> = (connection: Connection, welcome: Result<"hello">) => Promise<T>;
