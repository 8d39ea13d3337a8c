import pMap from "p-map";
import type { Located, Location, Part, Plan, Records, Selection, Span } from "../../wasm/keymoot.js";
import type { Client, RequestOptions } from "../client.ts";
import { hasCode } from "../errors.ts";
import { contains } from "../text.ts";
import { nextTurn, turnIsOver } from "../threads/turns.ts";
import { openMs, readMs, unsealMs } from "./cost.ts";
import { boundedPipeline } from "./flow.ts";
import { drain, mergeReads } from "./ranges.ts";
import type { OpenFile } from "./source.ts";

/** A request names about this many nodes, unless one batch alone needs more. */
const NODES_PER_REQUEST = 1024;
/** Batches whose fronts are fetched together. */
const FRONTS_AT_ONCE = 16;

export interface ReadOptions extends RequestOptions {
  /** Called after each batch, with the totals so far. */
  onProgress?: (progress: { records: number; bytes: number; totalBytes: number }) => void;
}

interface Planned {
  batch: Location;
  plan: Plan;
}

interface Ticketed extends Planned {
  /** Absent if nothing in the batch is to be read. */
  ticket?: Uint8Array;
  fetch(): Promise<Uint8Array>;
}

/** One pass over one selection: plan, fetch keys for many batches at once, fetch bytes, decrypt. */
export class Reader {
  readonly located: Located;
  readonly withheld: Part[] = [];
  readonly #client: Client;
  readonly #file: OpenFile;
  readonly #selection: Selection;
  readonly #options: ReadOptions;
  /** Set once the servers have said which window this reader is allowed. */
  #permitted?: Span;

  constructor(client: Client, file: OpenFile, located: Located, selection: Selection, options: ReadOptions) {
    this.located = located;
    this.#client = client;
    this.#file = file;
    this.#selection = selection;
    this.#options = options;
  }

  /** With `onDamaged`, a batch that does not open is left out, and is no error. */
  async *read(onDamaged?: (batch: Location) => void): AsyncGenerator<Records> {
    const { engine } = this.#client;
    const { batches, header } = this.located;
    const jobMs = batches.reduce((sum, batch) => sum + readMs(header.scheme, batch), 0);
    const progress = {
      records: 0,
      bytes: 0,
      totalBytes: batches.reduce((sum, { length }) => sum + length, 0),
    };

    const decrypt = async ({ batch, plan, ticket, fetch }: Ticketed) => {
      if (!ticket) return { batch };
      const bytes = await fetch();
      try {
        const records = await engine.run(jobMs + unsealMs(plan.nodes), async (tasks) =>
          tasks.decryptBatch(this.#file.head, ticket, bytes),
        );
        return { batch, records };
      } catch (error) {
        if (!onDamaged || !hasCode(error, "DAMAGED_DATA")) throw error;
        onDamaged(batch);
        return { batch };
      }
    };
    const decrypted = boundedPipeline(engine, this.#ticketed(), ({ batch }) => batch.length, decrypt);
    for await (const { batch, records } of decrypted) {
      this.#options.signal?.throwIfAborted();
      if (records) yield records;
      progress.records += records?.ends.length ?? 0;
      progress.bytes += batch.length;
      this.#options.onProgress?.({ ...progress });
    }
  }

  async *#ticketed(): AsyncGenerator<Ticketed> {
    const queue: Planned[] = [];
    const unplanned = [...this.located.batches];
    while (queue.length > 0 || unplanned.length > 0) {
      while (unplanned.length > 0 && nodesOf(queue) < NODES_PER_REQUEST) {
        queue.push(...(await this.#plan(unplanned.splice(0, FRONTS_AT_ONCE))));
        if (turnIsOver()) await nextTurn();
      }
      const group = [...queue];
      while (group.length > 1 && nodesOf(group) > NODES_PER_REQUEST) group.pop();
      const tickets = await this.#open(group);
      if (tickets) {
        const wanted = queue
          .splice(0, group.length)
          .map(({ batch, plan }) => ({ ...batch, plan, ranges: plan.nodes > 0 ? plan.ranges : [] }));
        for (const { batch, fetch } of drain(mergeReads(this.#file.read, wanted))) {
          const { plan } = batch;
          this.withheld.push(...plan.withheld);
          yield { batch, plan, fetch, ticket: plan.nodes > 0 ? tickets.shift() : undefined };
        }
      } else {
        unplanned.unshift(...queue.splice(0).map(({ batch }) => batch));
      }
    }
  }

  #plan(batches: Location[]): Promise<Planned[]> {
    return pMap(batches, async (batch) => {
      const front = await this.#file.read(batch.offset, batch.frontLength);
      return {
        batch,
        plan: this.#client.core.plan(this.#file.head, batch.entry, front, this.#selection, this.#permitted),
      };
    });
  }

  /** A ticket for each batch that has nodes, or nothing if the batches must be planned again. */
  async #open(group: Planned[]): Promise<Uint8Array[] | undefined> {
    const covers = group.filter(({ plan }) => plan.nodes > 0).map(({ plan }) => plan.cover);
    if (covers.length === 0) return [];
    const { signal, reason } = this.#options;
    const cost = openMs(this.located.header.scheme, nodesOf(group));
    const options = {
      signal,
      reason,
      certificate: this.located.certificate,
      costMs: { client: cost, server: cost },
    };
    try {
      return await this.#client.exchange(
        "openNodes",
        [this.#file.head, covers, this.#client.quorum.likely()],
        options,
      );
    } catch (error) {
      // If the selection itself is allowed, then it was a leaf on its edge that was refused.
      const selection = this.#selection;
      if (
        this.#permitted ||
        !hasCode(error, "DENIED") ||
        typeof selection === "string" ||
        !("times" in selection)
      )
        throw error;
      this.#permitted = error.allowed?.find((window) => contains(window, selection.times));
      if (!this.#permitted) throw error;
      return undefined;
    }
  }
}

function nodesOf(planned: Planned[]): number {
  return planned.reduce((sum, { plan }) => sum + plan.nodes, 0);
}
