import type { AuditHead, Member } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError, type PlainError } from "../errors.ts";
import type { Failures } from "../net/failures.ts";
import { type Time, toWindow } from "../records/selection.ts";
import { type AuditAccess, merge } from "./accesses.ts";
import { checkChain, type LogCheck } from "./chain.ts";
import { type LogOptions, readLogs } from "./logs.ts";

export interface AuditFilter extends LogOptions {
  principal?: string;
  key?: string;
  /** When the access happened, half-open. */
  from?: Time;
  to?: Time;
}

/** A server whose log could not be read. */
export interface Unreached extends PlainError {
  server: number;
}

/** Reads the servers' audit logs. It takes an administrator, or the `audit` right. */
export class Audit {
  readonly #client: Client;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
  }

  /** The accesses that match, oldest first. */
  async query(filter: AuditFilter = {}): Promise<{ accesses: AuditAccess[]; unreached: Unreached[] }> {
    const { principal, key, signal } = filter;
    const wanted = { principal, key, ...toWindow(filter) };
    const merged = new Map<string, AuditAccess[]>();
    await this.#client.catchUp(signal);
    const { failures } = await readLogs(this.#client.quorum, wanted, filter, async ({ head, pages }) => {
      const seen = new Map<string, number>();
      for await (const rows of pages) for (const row of rows) merge(merged, seen, head.server, row);
    });
    return {
      unreached: this.#unreached(failures, signal),
      accesses: [...merged.values()].flat().sort((a, b) => a.time - b.time),
    };
  }

  /** Recomputes every log's chain up to its signed head, and checks that it extends any `saved` head. */
  async verify(options: LogOptions & { saved?: AuditHead[] } = {}): Promise<{
    logs: LogCheck[];
    unreached: Unreached[];
  }> {
    const { saved = [], signal } = options;
    if (!Array.isArray(saved)) throw new KeymootError("INVALID_INPUT", "`saved` is a list of heads");
    await this.#client.catchUp(signal);
    const { cluster, core, quorum } = this.#client;
    const isIn = ({ servers }: { servers: Member[] }, head: AuditHead): boolean =>
      servers.some(({ id }) => id === head.server);
    // The log of a server that has left is out of reach.
    const hasLeft = (head: AuditHead): boolean =>
      !isIn(cluster, head) && (cluster.former ?? []).some((roster) => isIn(roster, head));
    for (const head of saved) if (!hasLeft(head)) core.verifyAuditHead(head);
    const { answers, failures } = await readLogs(quorum, {}, options, (log) =>
      checkChain(
        core,
        log,
        saved.filter(({ server }) => server === log.head.server),
      ),
    );
    return { unreached: this.#unreached(failures, signal), logs: [...answers.values()] };
  }

  #unreached(failures: Failures, signal?: AbortSignal): Unreached[] {
    signal?.throwIfAborted();
    const { quorum } = this.#client;
    if (failures.size === quorum.links.length) quorum.require(quorum.threshold, failures);
    return [...failures].map(([server, error]) => ({ ...error.toJSON(), server }));
  }
}
