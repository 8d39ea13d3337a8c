import { pMapIterable } from "p-map";
import { coreCount, drawsPage, spawnThread } from "#platform";
import type { Core } from "../../wasm/keymoot.js";
import { KeymootError, messageOf } from "../errors.ts";
import { ThreadPool } from "./pool.ts";
import type { Remote } from "./port.ts";
import { createTasks, type Tasks, type WorkerSetup } from "./tasks.ts";

/** Work shorter than this is over before a worker would have started. A page can spare no time at all. */
const INLINE_MS = drawsPage ? 0 : 25;
/** Bounds the memory of a job, however many cores there are. */
const MAX_IN_FLIGHT = 32;

/** Decides where the client's heavy work runs. */
export class Engine {
  readonly #inline: Tasks;
  readonly #pool: ThreadPool<Tasks & { ping(): void }>;
  readonly #threads: number;
  readonly #hasWorkers: Promise<boolean> | boolean;

  constructor(core: Core, setup: WorkerSetup, threads = coreCount()) {
    if (!Number.isInteger(threads) || threads < 0) {
      throw new KeymootError("INVALID_INPUT", "threads must be a whole number, 0 or more");
    }
    this.#inline = createTasks(core);
    this.#pool = new ThreadPool({ size: threads, spawn: () => spawnThread(), setup });
    this.#threads = threads;
    this.#hasWorkers = threads > 0 && (!drawsPage || this.#startFirstWorker());
  }

  /** `costMs` is a rough guess at the time that the whole job will take on one thread. */
  async run<T>(costMs: number, job: (tasks: Tasks | Remote<Tasks>) => Promise<T>): Promise<T> {
    return costMs >= INLINE_MS && (await this.#hasWorkers) ? this.#pool.run(job) : job(this.#inline);
  }

  /** Maps in order, with enough items in flight that no thread waits for the network. */
  pipeline<I, O>(items: AsyncIterable<I> | Iterable<I>, map: (item: I) => Promise<O>): AsyncIterable<O> {
    const concurrency = Math.min(Math.max(2 * this.#threads, 2), MAX_IN_FLIGHT);
    return pMapIterable(items, map, { concurrency, backpressure: concurrency + 2 });
  }

  close(): void {
    this.#pool.close();
  }

  /** A page needs a worker for its first call, so one starts during the handshakes. */
  async #startFirstWorker(): Promise<boolean> {
    try {
      await this.#pool.run((worker) => worker.ping());
      return true;
    } catch (error) {
      // The client was closed, which the pool tells later calls.
      if (error instanceof KeymootError) return true;
      console.warn(
        `keymoot: ${messageOf(error)}, so heavy work will stall the page. Serve ` +
          "@keymoot/sdk/browser/keymoot-worker.js beside your bundle, or allow `worker-src blob:`.",
      );
      return false;
    }
  }
}
