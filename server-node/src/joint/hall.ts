import { createHash, randomUUID } from "node:crypto";
import { KeymootError } from "@keymoot/sdk";
import {
  coreCount,
  hasCode,
  isCircuitKind,
  type Remote,
  spawnThread,
  ThreadPool,
  type wasm,
} from "@keymoot/sdk/internal";
import type { AuditLog } from "../server/audit-log.ts";
import type { Context } from "../server/context.ts";
import type { KeyShelf } from "../server/key-shelf.ts";
import type { Metrics } from "../server/metrics.ts";
import type { ProtocolHost } from "../server/post-office.ts";
import type { KeyEpoch } from "../store/database.ts";
import type { Lane } from "./lane.ts";
import { type Seats, Sitting } from "./sitting.ts";
import { Trials } from "./trials.ts";
import type { JointApi, JointParent, JointSetup } from "./worker.ts";

const MAX_SITTINGS = 32;
/** How long a sitting keeps its pool without a request. */
const IDLE_MS = 600_000;
/** How long a thread is kept without a sitting or an order. */
const THREAD_IDLE_MS = 5000;
/** How often it is checked that a sitting's share has not been deleted or retired. */
const REVIEW_MS = 10_000;
/** How long a lane waits for the request that opens its sitting here, and how many of one peer's may. */
const EARLY = { ms: 10_000, lanes: 2 * MAX_SITTINGS };

export function isJoint(kind: wasm.Kind): boolean {
  return kind === "gladius" || isCircuitKind(kind);
}

export interface HallOptions {
  identity: string;
  keys: KeyShelf;
  audit: AuditLog;
  host: ProtocolHost;
  metrics?: Metrics;
}

/** This process's sittings, and the threads that compute with joint keys. None starts before it is needed. */
export class Hall {
  /** Tells this process from other replicas of the same server. A sitting is among processes. */
  readonly instance = randomUUID();
  readonly trials: Trials;
  readonly #context: Context;
  readonly #keys: KeyShelf;
  readonly #sittings = new Map<string, Sitting>();
  /** By peer, then by sitting. */
  readonly #early = new Map<number, Map<string, Lane>>();
  /** The key that each order in progress is for. */
  readonly #orders = new Map<string, KeyEpoch>();
  readonly #threads: ThreadPool<JointApi>[];
  /** Making a key can keep a thread busy for seconds, so that is not a sitting's thread. */
  readonly #workshop: ThreadPool<JointApi>;
  readonly #reviewer = setInterval(() => this.#review(), REVIEW_MS).unref();

  constructor(context: Context, { identity, keys, audit, host, metrics }: HallOptions) {
    this.#context = context;
    this.#keys = keys;
    this.trials = new Trials(context, audit);
    const thread = (): ThreadPool<JointApi> =>
      new ThreadPool({
        size: 1,
        idleMs: THREAD_IDLE_MS,
        spawn: () => spawnThread(new URL("./joint-worker.js", import.meta.url)),
        setup: { cluster: context.cluster, identity } satisfies JointSetup,
        parent: {
          ...host,
          deliver: (run, to, piece) => this.#sittings.get(run)?.deliver(to, piece),
          beginTrial: (run, peer) =>
            this.trials.begin(run, this.#keyOf(run), peer, this.#orders.has(run) ? "order" : "request"),
          endTrial: (run, peer, passed) => this.trials.end(run, peer, passed),
          spent: (job, cost) => metrics?.spent(job, cost),
        } satisfies JointParent,
      });
    this.#threads = Array.from({ length: coreCount() }, thread);
    this.#workshop = thread();
  }

  /** Runs `job` on the thread that has, or would have, the sittings of this key and these seats. */
  onThreadOf<T>(
    fingerprint: string,
    seats: Seats,
    job: (worker: Remote<JointApi>) => Promise<T>,
  ): Promise<T> {
    const place = Number.parseInt(digestOf([fingerprint, seats]).slice(0, 8), 16) % this.#threads.length;
    return (this.#threads[place] as ThreadPool<JointApi>).run(job);
  }

  /** Runs an order's protocol. Its trials count against `key`. */
  async carryOut<T>(run: string, key: KeyEpoch, job: (worker: Remote<JointApi>) => Promise<T>): Promise<T> {
    this.#orders.set(run, key);
    return this.#workshop.run(job).finally(() => this.#orders.delete(run));
  }

  attachment(share: Uint8Array): Promise<Uint8Array> {
    return this.#workshop.run((worker) => worker.attachment(share));
  }

  /** The sitting for a request that has been admitted. */
  async sittingFor(access: wasm.Access, seats: Seats, share: Uint8Array): Promise<Sitting> {
    const id = digestOf([access.key.fingerprint, access.epoch, seats]);
    const known = this.#sittings.get(id);
    if (known && !known.isOver) return known;
    if (known) {
      await known.ended;
      return this.sittingFor(access, seats, share);
    }
    this.#makeRoom();
    const sitting = new Sitting(this.#context, { id, seats, access });
    this.#sittings.set(id, sitting);
    sitting.ended = this.onThreadOf(access.key.fingerprint, seats, (worker) =>
      sitting.run(worker, share),
    ).catch((error: unknown) => {
      sitting.close(error);
      this.#sittings.delete(id);
      this.#report(sitting, error);
    });
    for (const [peer, lanes] of this.#early) {
      const lane = lanes.get(id);
      if (lanes.delete(id) && lane) this.takeLane(peer, id, lane);
    }
    return sitting;
  }

  takeLane(peer: number, id: string, lane: Lane): void {
    const sitting = this.#sittings.get(id);
    if (sitting && !sitting.members.includes(peer)) return void lane.close();
    if (sitting && !sitting.isOver && !sitting.hasLane(peer)) return void sitting.attach(peer, lane);
    sitting?.close(new Error(`server ${peer} has begun again`));
    const lanes = this.#early.get(peer) ?? new Map<string, Lane>();
    if (lanes.size >= EARLY.lanes) return void lane.close();
    lanes.get(id)?.close();
    this.#early.set(peer, lanes.set(id, lane));
    setTimeout(() => lanes.get(id) === lane && lanes.delete(id) && lane.close(), EARLY.ms).unref();
  }

  close(): void {
    clearInterval(this.#reviewer);
    for (const sitting of this.#sittings.values()) sitting.close(new Error("it is shutting down"));
    for (const thread of [...this.#threads, this.#workshop]) thread.close();
  }

  #keyOf(run: string): KeyEpoch {
    const { key, epoch } = this.#sittings.get(run)?.plan.access ?? {};
    const found = key && epoch ? { name: key.name, version: key.version, epoch } : this.#orders.get(run);
    if (!found) throw new KeymootError("UNAVAILABLE", "the run is over");
    return found;
  }

  #report({ plan, members }: Sitting, error: unknown): void {
    // What the module threw is a failed check. Anything else is a lost connection or a closing.
    const failed = error instanceof Error && hasCode(error.cause, "PEER_MISBEHAVED", "UNAVAILABLE");
    const fields = { key: plan.access.key.name, members, err: error };
    this.#context.log[failed ? "warn" : "debug"](
      fields,
      failed ? "a joint computation failed a check" : "a sitting ended",
    );
    const { key, epoch, request } = plan.access;
    if (failed) void this.trials.failed(request, { ...key, epoch }, members, error);
  }

  #makeRoom(): void {
    const open = [...this.#sittings.values()].filter(({ isOver }) => !isOver);
    if (open.length < MAX_SITTINGS) return;
    const [stalest] = open.filter(({ isIdle }) => isIdle).sort((a, b) => a.lastUsed - b.lastUsed);
    if (!stalest) throw new KeymootError("UNAVAILABLE", "it is computing with too many keys at once");
    stalest.close(new Error("its place was needed"));
  }

  #review(): void {
    for (const sitting of this.#sittings.values()) {
      if (!sitting.isIdle) continue;
      if (performance.now() - sitting.lastUsed > IDLE_MS) sitting.close(new Error("it was idle"));
      else this.#keys.shareFor(sitting.plan.access).catch((error: unknown) => sitting.close(error));
    }
  }
}

function digestOf(value: unknown): string {
  return createHash("sha256")
    .update(`keymoot/sitting/v1 ${JSON.stringify(value)}`)
    .digest("hex");
}
