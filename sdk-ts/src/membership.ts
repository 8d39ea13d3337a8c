import { type ClusterDescription, type Core, Identity } from "../wasm/keymoot.js";
import { type ClusterInput, type OpenCluster, openSuccessor } from "./cluster.ts";
import { type ErrorCode, hasCode, KeymootError } from "./errors.ts";
import { Credentials, type GetGrant } from "./net/credentials.ts";
import { Link } from "./net/link.ts";
import { Quorum, type QuorumOptions } from "./net/quorum.ts";
import { Engine } from "./threads/engine.ts";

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

/** All that depends on one description of the cluster. */
interface View {
  core: Core;
  cluster: ClusterDescription;
  quorum: Quorum;
  engine: Engine;
}

/** A client's connections and threads, which follow the cluster as its servers change. */
export class Membership {
  readonly credentials: Credentials;
  readonly #options: ClientOptions;
  readonly #module: WebAssembly.Module;
  #view: View;
  /** Under earlier descriptions. Requests may still be running on them. */
  readonly #former: View[] = [];
  #closed = false;

  protected constructor(options: ClientOptions, { core, cluster, module }: OpenCluster) {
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

  close(): void {
    this.#closed = true;
    for (const { quorum, engine } of [...this.#former, this.#view]) {
      quorum.close();
      engine.close();
    }
  }
}
