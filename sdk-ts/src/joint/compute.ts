// A request for a joint key: one call to each of some servers, which then compute together.

import type { Call, Target } from "../../wasm/joint-client.js";
import type { Client, Epoch, RequestOptions } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { asFailure, type Failures } from "../net/failures.ts";
import type { Link } from "../net/link.ts";
import { deadlineFor, newCallId } from "../net/protocol.ts";
import type { Quorum } from "../net/quorum.ts";
import { type JointModule, loadJointModule } from "./module.ts";

/** After one member has failed, how long the others have to say why they did. */
const GRACE_MS = 250;

export interface Computation extends RequestOptions {
  /** Of the key, in any epoch. */
  certificate: Uint8Array;
  /** How many servers compute together. */
  members(threshold: number): number;
  /** A rough guess at the time that a member spends on each other one, with an empty pool. */
  costMs: number;
  /** Called afresh for each attempt. */
  begin(module: JointModule, target: Target): Call;
}

interface Seat {
  link: Link;
  instance: string;
}

/** What the call finishes as. */
export async function compute<T>(client: Client, computation: Computation): Promise<T> {
  const module = await loadJointModule();
  // With too few members to be found, no request goes out that would show that the servers have changed.
  return client.following("NO_QUORUM", computation.signal, () =>
    client.inCurrentEpoch(computation, (epoch) =>
      client.inTurn(computation.signal, () => untilDone(client, module, computation, epoch)),
    ),
  ) as Promise<T>;
}

/**
 * A server that fails by itself is left out. An abort shows only that some member cheated or lost touch
 * with another, and what they say of each other proves nothing, so each is left out in turn.
 */
async function untilDone(
  { core, quorum }: Client,
  module: JointModule,
  computation: Computation,
  epoch: Epoch,
): Promise<unknown> {
  const threshold = core.thresholdOf(epoch.certificate);
  const needed = computation.members(threshold);
  const failures: Failures = new Map();
  let suspects: number[] | undefined;
  for (;;) {
    const seats = await takeSeats(quorum, needed, failures, computation.signal);
    const members = seats.map(({ link }) => link.id);
    const call = computation.begin(module, { ...epoch.info, threshold, members });
    const outcome = await askAll(seats, call, computation, epoch);
    if (Array.isArray(outcome)) {
      try {
        return call.finish(outcome);
      } catch (error) {
        // The core calls answers that do not fit together an outage, or a server's fault.
        const { code, message } = asFailure(error);
        if (code !== "UNAVAILABLE" && code !== "PEER_MISBEHAVED") throw error;
        leaveOneOut(aborted(message, members));
        continue;
      }
    }
    call.free();
    computation.signal?.throwIfAborted();
    const own = [...outcome].filter(([, { code }]) => code !== "ABORTED");
    for (const [server, failure] of own) failures.set(server, failure);
    const reports = [...outcome].map(([server, { message }]) => `server ${server}: ${message}`);
    if (own.length === 0) leaveOneOut(aborted(reports.join("; "), members));
  }

  /** With no server to spare it allows one more try, since a sitting may just have been closing. */
  function leaveOneOut(error: KeymootError): void {
    suspects ??=
      quorum.links.length - failures.size > needed ? [...error.servers] : error.servers.slice(0, 1);
    const suspect = suspects.shift();
    if (suspect === undefined) throw error;
    quorum.penalise(suspect);
  }
}

function aborted(why: string, servers: number[]): KeymootError {
  return new KeymootError("ABORTED", `the servers' computation was aborted (${why})`, { servers });
}

/** The first servers to answer, in rising order. */
async function takeSeats(
  quorum: Quorum,
  needed: number,
  failures: Failures,
  signal?: AbortSignal,
): Promise<Seat[]> {
  const seats: Seat[] = [];
  await quorum.gather({
    ask: async (link, signal) => ({ link, ...(await link.call("ping", {}, { signal })) }),
    judge: (_, seat) => ({ faults: [], missing: needed - seats.push(seat) }),
    costMs: 1,
    needed,
    failures,
    signal,
  });
  return seats.sort((a, b) => a.link.id - b.link.id);
}

/** Every member's answer, or the failures. */
async function askAll(
  seats: Seat[],
  call: Call,
  { signal, reason, costMs }: Computation,
  epoch: Epoch,
): Promise<Uint8Array[] | Failures> {
  const params = {
    request: call.request,
    fingerprint: epoch.info.fingerprint,
    seats: seats.map(({ link, instance }) => ({ server: link.id, instance })),
    call: newCallId(),
    reason,
  };
  const [failures, gaveUp] = [new Map() as Failures, new AbortController()];
  const options = {
    signal: signal ? AbortSignal.any([signal, gaveUp.signal]) : gaveUp.signal,
    timeoutMs: 30_000 + deadlineFor(costMs * (seats.length - 1)),
  };
  let grace: ReturnType<typeof setTimeout> | undefined;
  const asking = seats.map(async ({ link }, place) => {
    const secret = call.privatePart(place);
    try {
      return [await epoch.call(link, "compute", { ...params, secret }, options)];
    } catch (error) {
      if (options.signal.aborted) void Promise.allSettled([link.call("withdraw", { call: params.call })]);
      else failures.set(link.id, asFailure(error));
      grace ??= setTimeout(() => gaveUp.abort(), GRACE_MS);
      return [];
    } finally {
      secret.fill(0);
    }
  });
  const answers = (await Promise.all(asking)).flat();
  clearTimeout(grace);
  return answers.length === seats.length ? answers : failures;
}
