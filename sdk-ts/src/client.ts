import pLimit from "p-limit";
import { type ClusterDescription, type Core, Identity } from "../wasm/keymoot.js";
import { type ClusterInput, openCluster, openSuccessor } from "./cluster.ts";
import { type ErrorCode, hasCode, KeymootError } from "./errors.ts";
import { type CertifiedKey, KeyDirectory } from "./keys.ts";
import { unlessAborted } from "./net/abort.ts";
import type { ParamsFor } from "./net/connection.ts";
import { Credentials, type GetGrant } from "./net/credentials.ts";
import { type CallOptions, Link } from "./net/link.ts";
import { deadlineFor, MAX_REASON, newCallId, type Result } from "./net/protocol.ts";
import { Quorum, type QuorumOptions } from "./net/quorum.ts";
import { Engine } from "./threads/engine.ts";
import type { Outcomes } from "./threads/tasks.ts";

/** Requests at the servers at once. More wait here, where no deadline runs. */
const MAX_REQUESTS = 16;
/** How many epochs one request tries, if refreshes keep overtaking it. */
const MAX_EPOCHS = 4;

export interface ClientOptions extends QuorumOptions {
  cluster: ClusterInput;
  /** The text of an identity file. */
  identity?: string;
  /** In place of `identity`, or for an identity that the policy does not name. */
  getGrant?: GetGrant;
  /** The most worker threads to use: by default one for each core, and at 0 none. */
  threads?: number;
  /** The core, if you have compiled it yourself, from `@keymoot/sdk/browser/keymoot.wasm` or its `node` twin. */
  wasm?: WebAssembly.Module;
}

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

/** All that depends on one description of the cluster. */
interface View {
  core: Core;
  cluster: ClusterDescription;
  quorum: Quorum;
  engine: Engine;
}

/** What the protocols share: the core, the servers and the threads. */
export class Client {
  readonly credentials: Credentials;
  readonly keys: KeyDirectory = new KeyDirectory(this);
  readonly #options: ClientOptions;
  readonly #module: WebAssembly.Module;
  #view: View;
  /** Under earlier descriptions. Requests may still be running on them. */
  readonly #former: View[] = [];
  #closed = false;
  readonly #requests = pLimit(MAX_REQUESTS);

  private constructor(
    options: ClientOptions,
    { core, cluster, module }: Awaited<ReturnType<typeof openCluster>>,
  ) {
    const { identity, getGrant } = options;
    if (typeof identity !== "string" && (identity !== undefined || !getGrant)) {
      throw new KeymootError(
        "INVALID_INPUT",
        "connect needs `identity`, the text of an identity file, or `getGrant`",
      );
    }
    this.#options = options;
    this.#module = module;
    this.credentials = new Credentials(
      identity === undefined ? Identity.generate() : Identity.parse(identity),
      cluster.id,
      getGrant,
    );
    this.#view = this.#viewOf(core, cluster);
  }

  get core(): Core {
    return this.#view.core;
  }

  get cluster(): ClusterDescription {
    return this.#view.cluster;
  }

  get quorum(): Quorum {
    return this.#view.quorum;
  }

  get engine(): Engine {
    return this.#view.engine;
  }

  /** Takes up a later description of the cluster, if one of the first `t` servers to answer has one. */
  async catchUp(signal?: AbortSignal): Promise<void> {
    let missing = this.quorum.threshold;
    const asking = this.quorum.gather({
      ask: (link, signal) => this.follow(link, signal),
      judge: () => ({ faults: [], missing: --missing }),
      costMs: 0,
      signal,
    });
    await Promise.allSettled([asking]);
    signal?.throwIfAborted();
  }

  /** The same, from one server. */
  async follow(link: Link, signal?: AbortSignal): Promise<void> {
    const { cluster } = await link.call(
      "cluster",
      { after: this.cluster.number },
      { signal, timeoutMs: 3000 },
    );
    const core = cluster && !this.#closed && openSuccessor(this.cluster, cluster);
    if (!core) return;
    this.#former.push(this.#view);
    this.#view = this.#viewOf(core, cluster);
  }

  /** Runs `act`, and once more if it fails with `code` and the cluster turns out to have changed. */
  async following<T>(code: ErrorCode, signal: AbortSignal | undefined, act: () => Promise<T>): Promise<T> {
    const view = this.#view;
    try {
      return await act();
    } catch (error) {
      if (!hasCode(error, code)) throw error;
      if (view === this.#view) await this.catchUp(signal);
      if (view === this.#view) throw error;
      return act();
    }
  }

  #viewOf(core: Core, cluster: ClusterDescription): View {
    const links = cluster.servers.map((server) => new Link(core, this.credentials, server));
    const quorum = new Quorum(links, cluster.threshold, this.#options);
    return {
      core,
      cluster,
      quorum,
      engine: new Engine(core, { module: this.#module, cluster }, this.#options.threads),
    };
  }

  static async create(options: ClientOptions): Promise<Client> {
    return new Client(options, await openCluster(options.cluster, options.wasm));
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
  exchange<P extends keyof Outcomes>(
    protocol: P,
    args: Parameters<Core[P]> | (() => Parameters<Core[P]>),
    options: ExchangeOptions,
  ): Promise<Outcomes[P]> {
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
      const view = this.#view;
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
        if (latest?.info.epoch === info.epoch && view === this.#view) await this.catchUp(signal);
        if (!latest || (latest.info.epoch === info.epoch && view === this.#view)) throw error;
        key = latest;
      }
    }
  }

  /** Runs `request` once few enough others are at the servers. */
  inTurn<T>(signal: AbortSignal | undefined, request: () => Promise<T>): Promise<T> {
    return unlessAborted(this.#requests(request), signal);
  }

  #attempt<P extends keyof Outcomes>(
    protocol: P,
    args: Parameters<Core[P]>,
    { signal, reason, costMs }: ExchangeOptions,
    { certificate, call }: Epoch,
  ): Promise<Outcomes[P]> {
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
      return (await tasks.finish(handle)) as Outcomes[P];
    });
  }

  close(): void {
    this.#closed = true;
    for (const { quorum, engine } of [...this.#former, this.#view]) {
      for (const link of quorum.links) link.close();
      engine.close();
    }
  }
}
