import pLimit from "p-limit";
import { type ClusterDescription, type Core, Identity } from "../wasm/keymoot.js";
import { type ClusterInput, openCluster, openSuccessor } from "./cluster.ts";
import { type ErrorCode, hasCode, KeymootError } from "./errors.ts";
import { KeyDirectory } from "./keys.ts";
import { unlessAborted } from "./net/abort.ts";
import { Credentials, type GetGrant } from "./net/credentials.ts";
import { Link } from "./net/link.ts";
import { MAX_REASON } from "./net/protocol.ts";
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

  /** Runs one request, and runs it again in the new epoch if its key turns out to have been refreshed. */
  async exchange<P extends keyof Outcomes>(
    protocol: P,
    args: Parameters<Core[P]> | (() => Parameters<Core[P]>),
    options: ExchangeOptions,
  ): Promise<Outcomes[P]> {
    let key = this.keys.current(options.certificate);
    for (let epochs = 1; ; epochs++) {
      const { info, certificate } = key;
      const view = this.#view;
      let missed = false;
      try {
        const given = typeof args === "function" ? args() : args;
        return await this.#attempt(protocol, given, { ...options, certificate }, () => {
          missed = true;
        });
      } catch (error) {
        if (!missed || epochs === MAX_EPOCHS) throw error;
        const keys = await this.keys.reload(info.name, options.signal).catch((outage: unknown) => {
          // That the servers have moved on from an epoch says nothing of the key.
          throw hasCode(error, "UNKNOWN_KEY") ? outage : error;
        });
        const latest = keys.find((other) => other.info.fingerprint === info.fingerprint);
        if (!latest || (latest.info.epoch === info.epoch && view === this.#view)) throw error;
        key = latest;
      }
    }
  }

  /** Prepares a request, gathers and checks `t` shares, and combines them. `onMiss`: a server lacks this epoch. */
  #attempt<P extends keyof Outcomes>(
    protocol: P,
    args: Parameters<Core[P]>,
    options: ExchangeOptions,
    onMiss: () => void,
  ): Promise<Outcomes[P]> {
    const { signal, reason, certificate, costMs } = options;
    if (reason !== undefined && (typeof reason !== "string" || reason.length > MAX_REASON)) {
      throw new KeymootError("INVALID_INPUT", `a reason is a string of at most ${MAX_REASON} characters`);
    }
    return this.engine.run(costMs.client, async (tasks) => {
      signal?.throwIfAborted();
      const { handle, request, vouches } = await tasks.begin(protocol, args, certificate);
      const plain = { request, call: crypto.getRandomValues(new BigUint64Array(1)).join(), reason };
      const params = vouches
        ? async (binding: Uint8Array) => ({ ...plain, voucher: await tasks.voucher(handle, binding) })
        : plain;
      const ask = async (link: Link, signal: AbortSignal): Promise<Uint8Array> => {
        const deadline = { signal, timeoutMs: 10_000 + 20 * costMs.server };
        try {
          return await link.call("evaluate", params, deadline);
        } catch (error) {
          if (!hasCode(error, "UNKNOWN_KEY")) throw error;
          onMiss();
          await link.call("certify", { certificate }, deadline);
          return link.call("evaluate", params, deadline);
        }
      };
      const judge = (server: number, answer: Uint8Array) => tasks.offer(handle, server, answer);
      // A key that has not been moved yet keeps its old threshold, and the new servers cannot speak for it.
      const threshold = Math.min(this.core.thresholdOf(certificate), this.quorum.threshold);
      try {
        await unlessAborted(
          this.#requests(() => this.quorum.gather({ ask, judge, costMs: costMs.server, threshold, signal })),
          signal,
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
