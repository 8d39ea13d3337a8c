import { KeymootError } from "../errors.ts";
import { type Remote, type Thread, talk } from "./port.ts";

export interface PoolOptions {
  size: number;
  spawn: () => Thread;
  /** Each thread's first message. */
  setup: unknown;
  /** Functions that the threads may call. */
  parent?: object;
}

interface Member<Api> {
  thread: Thread;
  api: Remote<Api>;
  stop(error: Error): void;
  jobs: number;
}

/** Worker threads that start when there is work for them. A thread that fails is replaced. */
export class ThreadPool<Api extends object> {
  readonly #options: PoolOptions;
  readonly #members = new Set<Member<Api>>();
  #closed = false;

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  /** Runs a job on the least busy thread. All its calls go to that one, so it may keep state there. */
  async run<T>(job: (api: Remote<Api>) => Promise<T>): Promise<T> {
    if (this.#closed) throw closed();
    const member = this.#pick();
    if (member.jobs++ === 0) member.thread.keepAlive(true);
    try {
      return await job(member.api);
    } finally {
      if (--member.jobs === 0) member.thread.keepAlive(false);
    }
  }

  close(): void {
    this.#closed = true;
    for (const member of this.#members) member.stop(closed());
  }

  #pick(): Member<Api> {
    const [idlest] = [...this.#members].sort((a, b) => a.jobs - b.jobs);
    if (idlest && (idlest.jobs === 0 || this.#members.size >= this.#options.size)) return idlest;

    const thread = this.#options.spawn();
    thread.post(this.#options.setup);
    const rpc = talk<Api>(thread, this.#options.parent ?? {});
    const stop = (error: Error): void => {
      this.#members.delete(member);
      rpc.$close(error);
      thread.terminate();
    };
    const member = { thread, api: rpc as Remote<Api>, stop, jobs: 0 };
    thread.onFailure(stop);
    this.#members.add(member);
    return member;
  }
}

function closed(): KeymootError {
  return new KeymootError("UNAVAILABLE", "this client was closed");
}
