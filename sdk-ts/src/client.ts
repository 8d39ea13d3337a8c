import pLimit from "p-limit";
import type { Core } from "../wasm/keymoot.js";
import { openCluster } from "./cluster.ts";
import { hasCode, KeymootError } from "./errors.ts";
import { type CertifiedKey, KeyDirectory } from "./keys.ts";
import { type ClientOptions, Membership } from "./membership.ts";
import { unlessAborted } from "./net/abort.ts";
import type { ParamsFor } from "./net/connection.ts";
import type { CallOptions, Link } from "./net/link.ts";
import { deadlineFor, MAX_REASON, newCallId, type Result } from "./net/protocol.ts";
import type { Outcome, Protocol } from "./threads/tasks.ts";

/** Requests at the servers at once. More wait here, where no deadline runs. */
const MAX_REQUESTS = 16;
/** How many epochs one request tries, if refreshes keep overtaking it. */
const MAX_EPOCHS = 4;

/** What every call that reaches the servers accepts. */
export interface RequestOptions {
  signal?: AbortSignal;
  /** Why you are asking, for the audit log. At most 500 characters. */
  reason?: string;
}

export interface ExchangeOptions extends RequestOptions {
  /** Of the key, in any epoch. */
  certificate: Uint8Array;
  /** Rough guesses at the time that the whole job takes here, and this request at a server. */
  costMs: { client: number; server: number };
}

/** A key in one epoch, and a way to call a server that may not have heard of that epoch yet. */
export interface Epoch extends CertifiedKey {
  call<M extends "evaluate" | "compute" | "attachment">(
    link: Link,
    method: M,
    params: ParamsFor<M>,
    options: CallOptions,
  ): Promise<Result<M>>;
}

/** What the protocols share: the keys, and the way from a request to its result. */
export class Client extends Membership {
  readonly keys: KeyDirectory = new KeyDirectory(this);
  readonly #requests = pLimit(MAX_REQUESTS);

  static async create(options: ClientOptions): Promise<Client> {
    return new Client(options, await openCluster(options?.cluster, options?.wasm));
  }

  /** The name that `t` servers, and so an honest one, give this client. It connects if need be. */
  principal(signal?: AbortSignal): Promise<string> {
    return this.following("NO_QUORUM", signal, () => this.#principal(signal));
  }

  async #principal(signal?: AbortSignal): Promise<string> {
    const names: string[] = [];
    let agreed = "";
    await this.quorum.gather({
      ask: (link, signal) => link.principal({ signal }),
      judge: (_, name) => {
        names.push(name);
        agreed = name;
        return {
          faults: [],
          missing: this.quorum.threshold - names.filter((other) => other === name).length,
        };
      },
      costMs: 0,
      signal,
    });
    return agreed;
  }

  /** Prepares a request, gathers and checks `t` shares, and combines them. */
  exchange<P extends Protocol>(
    protocol: P,
    args: Parameters<Core[P]> | (() => Parameters<Core[P]>),
    options: ExchangeOptions,
  ): Promise<Outcome<P>> {
    return this.inCurrentEpoch(options, (epoch) =>
      this.#attempt(protocol, typeof args === "function" ? args() : args, options, epoch),
    );
  }

  /** Runs one request, and runs it again in the new epoch if its key turns out to have been refreshed. */
  async inCurrentEpoch<T>(
    options: Omit<ExchangeOptions, "costMs">,
    attempt: (epoch: Epoch) => Promise<T>,
  ): Promise<T> {
    const { reason, signal } = options;
    if (reason !== undefined && (typeof reason !== "string" || reason.length > MAX_REASON)) {
      throw new KeymootError("INVALID_INPUT", `a reason is a string of at most ${MAX_REASON} characters`);
    }
    let key = this.keys.current(options.certificate);
    for (let epochs = 1; ; epochs++) {
      const { info, certificate } = key;
      const { cluster } = this;
      let missed = false;
      const call: Epoch["call"] = async (link, method, params, deadline) => {
        try {
          return await link.call(method, params, deadline);
        } catch (error) {
          if (!hasCode(error, "UNKNOWN_KEY")) throw error;
          missed = true;
          await link.call("certify", { certificate }, deadline);
          return link.call(method, params, deadline);
        }
      };
      try {
        return await attempt({ ...key, call });
      } catch (error) {
        if (!missed || epochs === MAX_EPOCHS) throw error;
        const keys = await this.keys.reload(info.name, signal).catch((outage: unknown) => {
          // That the servers have moved on from an epoch says nothing of the key.
          throw hasCode(error, "UNKNOWN_KEY") ? outage : error;
        });
        const latest = keys.find((other) => other.info.fingerprint === info.fingerprint);
        if (latest?.info.epoch === info.epoch && cluster === this.cluster) await this.catchUp(signal);
        if (!latest || (latest.info.epoch === info.epoch && cluster === this.cluster)) throw error;
        key = latest;
      }
    }
  }

  /** Runs `request` once few enough others are at the servers. */
  inTurn<T>(signal: AbortSignal | undefined, request: () => Promise<T>): Promise<T> {
    return unlessAborted(this.#requests(request), signal);
  }

  #attempt<P extends Protocol>(
    protocol: P,
    args: Parameters<Core[P]>,
    { signal, reason, costMs }: ExchangeOptions,
    { certificate, call }: Epoch,
  ): Promise<Outcome<P>> {
    return this.engine.run(costMs.client, async (tasks) => {
      signal?.throwIfAborted();
      const { handle, request, vouches } = await tasks.begin(protocol, args, certificate);
      const plain = { request, call: newCallId(), reason };
      const params = vouches
        ? async (binding: Uint8Array) => ({ ...plain, voucher: await tasks.voucher(handle, binding) })
        : plain;
      const ask = (link: Link, signal: AbortSignal): Promise<Uint8Array> =>
        call(link, "evaluate", params, { signal, timeoutMs: deadlineFor(costMs.server) });
      const judge = (server: number, answer: Uint8Array) => tasks.offer(handle, server, answer);
      // A key that has not been moved yet keeps its old threshold, and the new servers cannot speak for it.
      const needed = Math.min(this.core.thresholdOf(certificate), this.quorum.threshold);
      try {
        await this.inTurn(signal, () =>
          this.quorum.gather({ ask, judge, costMs: costMs.server, needed, signal }),
        );
      } catch (error) {
        await Promise.allSettled([tasks.abandon(handle)]);
        throw error;
      }
      return (await tasks.finish(handle)) as Outcome<P>;
    });
  }
}
