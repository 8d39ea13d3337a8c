// What it means when too few servers gave a good answer.

import { KeymootError, messageOf } from "../errors.ts";
import { nameServers } from "../text.ts";

export type Failures = Map<number, KeymootError>;

export function asFailure(error: unknown): KeymootError {
  return error instanceof KeymootError
    ? error
    : new KeymootError("UNAVAILABLE", messageOf(error), { cause: error });
}

/**
 * The servers' common refusal, if more than `spare` of them gave it, so that it alone rules out a
 * quorum. Fewer may be lying, or the rest merely down, and an outage must not look like a denial.
 */
export function commonRefusal(failures: Failures, spare: number): KeymootError | undefined {
  for (const { code } of failures.values()) {
    const alike = [...failures].filter(([, error]) => error.code === code).sort(([a], [b]) => a - b);
    if (code === "UNAVAILABLE" || alike.length <= spare) continue;
    const servers = alike.map(([server]) => server);
    if (code === "PEER_MISBEHAVED")
      return new KeymootError(code, describeFailures(new Map(alike)), { servers });

    const errors = alike.map(([, error]) => error);
    const support = (error: KeymootError): number => errors.filter((e) => e.message === error.message).length;
    const typical = errors.reduce((a, b) => (support(b) > support(a) ? b : a));
    return new KeymootError(code, typical.message, { ...typical.toJSON(), servers, cause: typical.cause });
  }
  return undefined;
}

export function noQuorum(failures: Failures, needed: number, total: number): KeymootError {
  const servers = [...failures.keys()].sort((a, b) => a - b);
  const why =
    servers.length === 0
      ? "their answers differ"
      : `${nameServers(servers)} failed (${describeFailures(failures)})`;
  return new KeymootError(
    "NO_QUORUM",
    `no quorum: this needs ${needed} of the ${total} servers, and ${why}`,
    { servers },
  );
}

export function describeFailures(failures: Failures): string {
  const inOrder = [...failures].sort(([a], [b]) => a - b);
  return inOrder.map(([server, { message }]) => `server ${server}: ${message}`).join("; ");
}
