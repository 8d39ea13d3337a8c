// What a server does after a failed check. Within a batch of triples a failure costs only that batch. Under a
// long-lived authentication key it leaks a little, so the peer is barred until a refresh replaces that key.

import { KeymootError } from "@keymoot/sdk";
import { messageOf, nameServers } from "@keymoot/sdk/internal";
import { LRUCache } from "lru-cache";
import type { AuditLog } from "../server/audit-log.ts";
import type { Context } from "../server/context.ts";
import { within } from "../server/within.ts";
import type { KeyEpoch } from "../store/database.ts";
import type { Bar, Purpose, Trial } from "../store/trials.ts";

/** Each failed batch was a try at checks that let one cheat in 2⁴⁰ through, so a quorum gets only so many. */
const FAILURES_A_MINUTE = 20;
/** How long a read of the bars may take. */
const READ_MS = 2000;

/** Keeps the bars and the count of failures. The store holds the bars, so replicas share them. */
export class Trials {
  readonly #context: Context;
  readonly #audit: AuditLog;
  /** By run and peer. One that is lost keeps its slot in the store. */
  readonly #open = new LRUCache<string, Trial>({ max: 10_000 });
  /** By key and members, for a minute from the first. */
  readonly #failures = new LRUCache<string, number>({ max: 10_000, ttl: 60_000, noUpdateTTL: true });

  constructor(context: Context, audit: AuditLog) {
    this.#context = context;
    this.#audit = audit;
  }

  /** Throws if this server will not sit with these members. The client then tries others. */
  async admit(key: KeyEpoch, members: number[]): Promise<void> {
    if ((this.#failures.get(nameOf(key, members)) ?? 0) >= FAILURES_A_MINUTE) {
      throw new KeymootError(
        "ABORTED",
        `${nameServers(members)} have failed ${FAILURES_A_MINUTE} checks with key ${key.name}, and rest for up to a minute`,
      );
    }
    const bars = await this.bars(key);
    if (!bars) throw new KeymootError("UNAVAILABLE", "its store does not answer");
    const bar = bars.find(({ peer }) => members.includes(peer));
    if (bar) throw barred(key, bar.peer);
  }

  /** Of one epoch of a key, or of all. Nothing, if the store is failing. */
  async bars(key?: KeyEpoch): Promise<Bar[] | undefined> {
    let bars: Bar[] | undefined;
    const read = async (): Promise<void> => {
      bars = await this.#context.store.loadBars(key);
    };
    await within(READ_MS, Promise.allSettled([read()]));
    return bars;
  }

  async begin(run: string, key: KeyEpoch, peer: number, purpose: Purpose): Promise<void> {
    const trial = await this.#context.store.bookTrial(key, peer, purpose);
    if (!trial && purpose === "order")
      throw new KeymootError(
        "ABORTED",
        `server ${peer} has no checks left under key ${key.name}: refresh it without that dealer`,
      );
    if (!trial) throw barred(key, peer);
    this.#open.set(`${run} ${peer}`, trial);
  }

  async end(run: string, peer: number, passed: boolean): Promise<void> {
    const trial = this.#open.get(`${run} ${peer}`);
    if (!trial) throw new KeymootError("UNAVAILABLE", "the run is over");
    this.#open.delete(`${run} ${peer}`);
    await this.#context.store.settleTrial(trial, passed);
    if (passed) return;
    const why = `server ${peer} failed a check under a long-lived key, and is barred in epoch ${trial.epoch}`;
    this.#context.log.error({ key: trial.name, peer }, why);
    await this.#record(trial, "bar-server", run, why);
  }

  /** A sitting has ended in a failed check. The cause may be any member. */
  async failed(run: string, key: KeyEpoch, members: number[], error: unknown): Promise<void> {
    const count = (this.#failures.get(nameOf(key, members)) ?? 0) + 1;
    this.#failures.set(nameOf(key, members), count);
    if (count <= FAILURES_A_MINUTE)
      await this.#record(key, "abort", run, `among ${nameServers(members)}: ${messageOf(error)}`);
  }

  #record({ name, version }: KeyEpoch, operation: string, run: string, why: string): Promise<void> {
    const principal = `server ${this.#context.id}`;
    return this.#audit.denied({ principal, key: name, keyVersion: version, operation, access: run }, why);
  }
}

function barred({ name }: KeyEpoch, peer: number): KeymootError {
  return new KeymootError("ABORTED", `server ${peer} is barred from key ${name} until the key is refreshed`);
}

function nameOf({ name, version, epoch }: KeyEpoch, members: number[]): string {
  return `${name} ${version} ${epoch} ${members}`;
}
