import { pMapIterable } from "p-map";
import { coreCount, spawnThread } from "#platform";
import type { Core } from "../../wasm/keymoot.js";
import { KeymootError } from "../errors.ts";
import { ThreadPool } from "./pool.ts";
import type { Remote } from "./port.ts";
import { createTasks, type Tasks, type WorkerSetup } from "./tasks.ts";

/** Work shorter than this is over before a worker would have started. */
const INLINE_MS = 25;
/** Bounds the memory of a job, however many cores there are. */
const MAX_IN_FLIGHT = 32;

/** Decides where the client's heavy work runs. */
export class Engine {
  readonly #inline: Tasks;
  readonly #pool: ThreadPool<Tasks>;
  readonly #threads: number;

  constructor(core: Core, setup: WorkerSetup, threads = coreCount()) {
    if (!Number.isInteger(threads) || threads < 0) {
      throw new KeymootError("INVALID_INPUT", "threads must be a whole number, 0 or more");
    }
    this.#inline = createTasks(core);
    this.#pool = new ThreadPool({ size: threads, spawn: () => spawnThread(), setup });
    this.#threads = threads;
  }

  /** `costMs` is a rough guess at the time that the whole job will take on one thread. */
  run<T>(costMs: number, job: (tasks: Tasks | Remote<Tasks>) => Promise<T>): Promise<T> {
    return costMs < INLINE_MS || this.#threads === 0 ? job(this.#inline) : this.#pool.run(job);
  }

  /** Maps in order, with enough items in flight that no thread waits for the network. */
  pipeline<I, O>(items: AsyncIterable<I> | Iterable<I>, map: (item: I) => Promise<O>): AsyncIterable<O> {
    const concurrency = Math.min(Math.max(2 * this.#threads, 2), MAX_IN_FLIGHT);
    return pMapIterable(items, map, { concurrency, backpressure: concurrency + 2 });
  }

  close(): void {
    this.#pool.close();
  }
}
