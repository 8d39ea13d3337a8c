// Prometheus metrics, on a port of their own. No label holds anything that a caller chose.

import { KeymootError } from "@keymoot/sdk";
import { CALLS } from "@keymoot/sdk/internal";
import Fastify from "fastify";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Cost, Job } from "../joint/worker.ts";
import type { Address } from "./options.ts";
import type { Services } from "./services.ts";

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];

export class Metrics {
  readonly #registry = new Registry();
  readonly #app = Fastify({ forceCloseConnections: true });
  readonly #calls = new Counter({
    name: "keymoot_calls_total",
    help: "Calls answered, by method and by outcome: ok, or the error's code",
    labelNames: ["method", "outcome"],
    registers: [this.#registry],
  });
  readonly #durations = new Histogram({
    name: "keymoot_call_duration_seconds",
    help: "Time from a call's arrival to its answer",
    labelNames: ["method"],
    buckets: SECONDS,
    registers: [this.#registry],
  });

  readonly #rounds = this.#jointCounter("rounds", "Rounds of joint computations");
  readonly #bytes = this.#jointCounter("sent_bytes", "Bytes that joint computations sent to other servers");
  readonly #jobs = this.#jointCounter("jobs", "Joint computations");

  spent(job: Job, { rounds, bytes }: Cost): void {
    this.#jobs.inc({ work: job });
    this.#rounds.inc({ work: job }, rounds);
    this.#bytes.inc({ work: job }, bytes);
  }

  /** Counts and times one call. */
  watch(name: string, answer: Promise<unknown>): void {
    const method = Object.hasOwn(CALLS, name) ? name : "unknown";
    const stop = this.#durations.startTimer({ method });
    const count = (outcome: string): void => {
      stop();
      this.#calls.inc({ method, outcome });
    };
    answer.then(
      () => count("ok"),
      (error: unknown) => count(error instanceof KeymootError ? error.code : "internal"),
    );
  }

  async listen({ audit, policies, traffic }: Services, address: Address): Promise<void> {
    this.#gauge("healthy", "1 if the audit log can be written", async () =>
      (await audit.problem()) ? 0 : 1,
    );
    this.#gauge("policy_number", "The number of the policy in force", () => policies.current.number);
    this.#gauge("connections", "Open WebSocket connections", () => traffic.connections);
    this.#gauge("calls_in_progress", "Calls not yet answered", () => traffic.calls);
    collectDefaultMetrics({ register: this.#registry });
    this.#app.get("/metrics", async (_, reply) =>
      reply.type(this.#registry.contentType).send(await this.#registry.metrics()),
    );
    await this.#app.listen(address);
  }

  close(): Promise<void> {
    return this.#app.close();
  }

  #jointCounter(name: string, help: string): Counter<"work"> {
    return new Counter({
      name: `keymoot_joint_${name}_total`,
      help: `${help}, by work: create, refresh, open, fill or serve`,
      labelNames: ["work"],
      registers: [this.#registry],
    });
  }

  #gauge(name: string, help: string, read: () => number | Promise<number>): void {
    new Gauge({
      name: `keymoot_${name}`,
      help,
      registers: [this.#registry],
      async collect() {
        this.set(await read());
      },
    });
  }
}
