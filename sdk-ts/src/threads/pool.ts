import { unref } from "#platform";
import { clientClosed } from "../errors.ts";
import { type Remote, type Thread, talk } from "./port.ts";

export interface PoolOptions {
  size: number;
  spawn: () => Thread;
  /** Each thread's first message. */
  setup: unknown;
  /** Functions that the threads may call. */
  parent?: object;
  /** Ends a thread that has had no job for this long. WASM gives memory back in no other way. */
  idleMs?: number;
}

interface Member<Api> {
  thread: Thread;
  api: Remote<Api>;
  stop(error: Error): void;
  jobs: number;
  retirement?: ReturnType<typeof setTimeout>;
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
    if (this.#closed) throw clientClosed();
    const member = this.#pick();
    clearTimeout(member.retirement);
    if (member.jobs++ === 0) member.thread.keepAlive(true);
    try {
      return await job(member.api);
    } finally {
      if (--member.jobs === 0) this.#rest(member);
    }
  }

  close(): void {
    this.#closed = true;
    for (const member of this.#members) member.stop(clientClosed());
  }

  #rest(member: Member<Api>): void {
    member.thread.keepAlive(false);
    if (this.#options.idleMs === undefined) return;
    member.retirement = setTimeout(() => member.stop(clientClosed()), this.#options.idleMs);
    unref(member.retirement);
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
