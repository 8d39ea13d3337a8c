import { KeymootError } from "@keymoot/sdk";
import { type AuditDetail, messageOf } from "@keymoot/sdk/internal";
import type { NewEntry } from "../store/audit-chain.ts";
import type { Edition } from "../store/database.ts";
import type { Series } from "../store/editions.ts";
import type { Charge, Shortfall } from "../store/quotas.ts";
import type { Context } from "./context.ts";

/** A write that takes longer than this counts as hung. */
const DEADLINE_MS = 2000;
/** A write that succeeded this recently stands for a health check. */
const FRESH_MS = 1000;
/** Strangers cost nothing to make, so only this many of their attempts a minute are logged. */
const STRANGERS_A_MINUTE = 60;

export interface AuditEvent extends Omit<AuditDetail, "version"> {
  principal: string;
  key: string;
}

export function entryOf({ principal, key, ...detail }: AuditEvent): NewEntry {
  return { principal, key, detail: JSON.stringify({ version: 1, ...detail }) };
}

/** The audit log as the rest of the server sees it: a write succeeds soon, or fails soon. */
export class AuditLog {
  readonly #context: Context;
  #problem?: string;
  /** Writes that are past their deadline. While there is one, new ones fail at once. */
  #overdue = 0;
  #lastWritten = -Infinity;
  #probe?: Promise<unknown>;
  #strangers = { minute: 0, count: 0 };

  constructor(context: Context) {
    this.#context = context;
  }

  /** Resolves once the entry is durable, or with the quota that kept it from being written. */
  record(event: AuditEvent, charge?: Charge): Promise<Shortfall | undefined> {
    return this.#write((deadline) => this.#context.store.appendAudit(entryOf(event), charge, deadline));
  }

  /** Stores a policy or a description together with its entry, or neither if the store has one as new. */
  recordEdition(event: AuditEvent, series: Series, edition: Edition): Promise<"superseded" | undefined> {
    return this.#write((deadline) =>
      this.#context.store.saveEdition(entryOf(event), series, edition, deadline),
    );
  }

  /** Logs a refusal. The refusal stands even if that fails. */
  async denied(event: Omit<AuditEvent, "outcome" | "note">, why: unknown): Promise<void> {
    await this.record({ ...event, outcome: "denied", note: messageOf(why) }).catch(() => {});
  }

  /** Logs the refusal of someone whom the policy does not know. */
  async strangerDenied(channelKey: string, why: unknown): Promise<void> {
    const minute = Math.floor(Date.now() / 60_000);
    if (this.#strangers.minute !== minute) this.#strangers = { minute, count: 0 };
    if (this.#strangers.count++ >= STRANGERS_A_MINUTE) return;
    await this.denied(
      { principal: `unknown ${channelKey}`, key: "", operation: "connect", access: `${minute}` },
      why,
    );
  }

  /** Why the server cannot release shares, if it cannot. It tries the store unless that has just worked. */
  async problem(): Promise<string | undefined> {
    if (this.#problem || performance.now() - this.#lastWritten > FRESH_MS) {
      const probe = (deadline: number) => this.#context.store.appendAudit(undefined, undefined, deadline);
      this.#probe ??= Promise.allSettled([this.#write(probe)]).then(() => {
        this.#probe = undefined;
      });
      await this.#probe;
    }
    return this.#problem;
  }

  #write<T>(append: (deadline: number) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const fail = (why: string): void => {
        const problem = `its audit log cannot be written (${why})`;
        if (problem !== this.#problem) this.#context.log.error(problem);
        this.#problem = problem;
        reject(new KeymootError("UNAVAILABLE", problem));
      };
      const hung = `the store has not answered for over ${DEADLINE_MS / 1000} s`;
      if (this.#overdue > 0) return fail(hung);

      let overdue = false;
      const deadline = setTimeout(() => {
        overdue = true;
        this.#overdue++;
        fail(hung);
      }, DEADLINE_MS);
      append(Date.now() + DEADLINE_MS)
        .then(
          (refusal) => {
            this.#problem = undefined;
            this.#lastWritten = performance.now();
            resolve(refusal);
          },
          (error: unknown) => fail(messageOf(error)),
        )
        .finally(() => {
          clearTimeout(deadline);
          if (overdue) this.#overdue--;
        });
    });
  }
}
