import { setMaxListeners } from "node:events";
import { KeymootError } from "@keymoot/sdk";
import {
  hasCode,
  MAX_FRAME,
  messageOf,
  own,
  type Params,
  type Remote,
  release,
  type wasm,
} from "@keymoot/sdk/internal";
import type { Context } from "../server/context.ts";
import { Agenda, type Waiting } from "./agenda.ts";
import { Lane } from "./lane.ts";
import type { JointApi } from "./worker.ts";

/** How long a job may go without a message. */
const SILENCE_MS = 20_000;
/** How long a request may wait for its turn. */
const WAIT_MS = 30_000;
/** A pool is filled only after this long without a job, so that it holds up no answer and no next request. */
const REST_MS = 10;
const PIECE = 0;

export type Seats = Params<"compute">["seats"];

export interface SittingPlan {
  id: string;
  seats: Seats;
  /** Of the request that opened it. */
  access: wasm.Access;
}

/**
 * This server's place among some that compute with one key. It owns the lanes and the deadlines, and its
 * thread owns the secrets. Any failure ends it, and closing the lanes then ends it for the others.
 */
export class Sitting {
  readonly plan: SittingPlan;
  lastUsed = performance.now();
  /** Settles once its thread has let go of it. */
  ended?: Promise<void>;
  readonly #context: Context;
  readonly #over = new AbortController();
  readonly #lanes = new Map<number, Lane>();
  readonly #agenda: Agenda;
  /** Notes for members whose lanes are not open yet. */
  readonly #unsent: [to: number, type: number, message: Uint8Array][] = [];
  #worker?: Remote<JointApi>;
  #watchdog?: NodeJS.Timeout;
  #wake?: () => void;

  constructor(context: Context, plan: SittingPlan) {
    this.#context = context;
    this.plan = plan;
    this.#agenda = new Agenda(context.id, this.members, (to, type, request) =>
      this.#send(to, type, Buffer.from(request)),
    );
    setMaxListeners(0, this.#over.signal);
  }

  get members(): number[] {
    return this.plan.seats.map(({ server }) => server);
  }

  get isIdle(): boolean {
    return this.#agenda.isEmpty && !this.#watchdog;
  }

  get isOver(): boolean {
    return this.#over.signal.aborted;
  }

  hasLane(peer: number): boolean {
    return this.#lanes.has(peer);
  }

  /** This server's answer to a request that it has admitted. */
  serve(request: string, handle: number, withdrawn: AbortSignal): Promise<Uint8Array> {
    const unheard = (): unknown => this.#agenda.has(request) && this.close(new Error("the leader is silent"));
    const quit = (): void => {
      clearTimeout(deadline);
      deadline = setTimeout(unheard, SILENCE_MS);
      this.#agenda.quit(request);
    };
    let deadline = setTimeout(quit, WAIT_MS);
    return new Promise<Uint8Array>((resolve, reject) => {
      this.#over.signal.throwIfAborted();
      withdrawn.addEventListener("abort", quit);
      this.lastUsed = performance.now();
      this.#agenda.add(request, { handle, resolve, reject });
      this.#wake?.();
    }).finally(() => {
      clearTimeout(deadline);
      withdrawn.removeEventListener("abort", quit);
    });
  }

  /** Does one job after another. It ends only by throwing. */
  async run(worker: Remote<JointApi>, share: Uint8Array): Promise<never> {
    const { id } = this.plan;
    this.#worker = worker;
    try {
      let hungry = await this.#watched(() => {
        this.#dialAll();
        return worker.sit(id, share, this.members);
      });
      for (;;) {
        const job = await this.#nextJob(hungry);
        hungry = await (job === "fill" ? this.#watched(() => worker.fill(id)) : this.#answer(worker, job));
      }
    } catch (error) {
      this.close(error);
      throw this.#over.signal.reason;
    } finally {
      await Promise.allSettled([worker.adjourn(id)]);
    }
  }

  /** Takes the lane to a member, and reads it until the sitting is over. */
  async attach(peer: number, lane: Lane): Promise<void> {
    this.#lanes.set(peer, lane);
    for (const unsent of this.#unsent.splice(0)) this.#send(...unsent);
    try {
      while (!this.isOver) {
        const [type, message] = await lane.receive();
        this.#watchdog?.refresh();
        if (type === PIECE) void this.#worker?.deliver(this.plan.id, peer, own(message));
        else {
          this.#agenda.hear(peer, type, message.toString());
          this.#wake?.();
        }
      }
    } catch (error) {
      this.#lose(peer, error);
    }
    lane.close();
  }

  /** Passes on a message from this server's thread. */
  deliver(to: number, piece: Uint8Array): void {
    this.#watchdog?.refresh();
    this.#send(to, PIECE, piece);
  }

  close(cause: unknown): void {
    if (this.isOver) return;
    const error = new KeymootError("ABORTED", messageOf(cause), { cause });
    this.#over.abort(error);
    for (const lane of this.#lanes.values()) lane.close();
    this.#agenda.rejectAll(error);
    void Promise.allSettled([this.#worker?.interrupt(this.plan.id, error.message)]);
    this.#wake?.();
  }

  /** Of each two members, the lower calls the higher. */
  #dialAll(): void {
    const { cluster, id } = this.#context;
    for (const { server, instance } of this.plan.seats) {
      const member = cluster.servers.find((member) => member.id === server);
      if (!member) throw new KeymootError("INVALID_INPUT", `the cluster has no server ${server}`);
      if (server <= id) continue;
      Lane.dial(this.#context, member, { sitting: this.plan.id, instance }, this.#over.signal).then(
        (lane) => this.attach(server, lane),
        (error: unknown) => this.#lose(server, error),
      );
    }
  }

  #send(to: number, type: number, message: Uint8Array): void {
    const lane = this.#lanes.get(to);
    if (!lane) return void this.#unsent.push([to, type, message]);
    try {
      lane.send(type, message);
    } catch (error) {
      this.#lose(to, error);
    }
    message.fill(0);
    if (message.length >= MAX_FRAME) release(message);
  }

  #lose(peer: number, error: unknown): void {
    this.close(new Error(`it lost server ${peer}: ${messageOf(error)}`));
  }

  async #nextJob(hungry: boolean): Promise<Waiting | "fill"> {
    let rested = false;
    const rest = setTimeout(() => {
      rested = true;
      this.#wake?.();
    }, REST_MS);
    try {
      for (;;) {
        this.#over.signal.throwIfAborted();
        const job = this.#agenda.next(hungry && rested);
        if (job) return job;
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    } finally {
      clearTimeout(rest);
    }
  }

  async #answer(worker: Remote<JointApi>, { handle, resolve, reject }: Waiting): Promise<boolean> {
    try {
      const { answer, hungry } = await this.#watched(() => worker.serve(this.plan.id, handle));
      resolve(answer);
      return hungry;
    } catch (error) {
      this.close(error);
      reject(hasCode(error, "INVALID_INPUT", "LIMIT_EXCEEDED") ? error : this.#over.signal.reason);
      throw error;
    }
  }

  async #watched<T>(job: () => Promise<T>): Promise<T> {
    const silent = new Error(`a member sent nothing for ${SILENCE_MS / 1000} s`);
    this.#watchdog = setTimeout(() => this.close(silent), SILENCE_MS);
    try {
      return await job();
    } finally {
      clearTimeout(this.#watchdog);
      this.#watchdog = undefined;
    }
  }
}
