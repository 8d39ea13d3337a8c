// The calls about joint keys. A request is admitted exactly as any other is.

import { KeymootError } from "@keymoot/sdk";
import { ATTACHMENT_PAGE, type Channel, own, type Params, type Result } from "@keymoot/sdk/internal";
import { LRUCache } from "lru-cache";
import type { Caller } from "../server/caller.ts";
import { admit } from "../server/evaluate.ts";
import type { Services } from "../server/services.ts";
import { Lane } from "./lane.ts";

/** The calls in progress, by connection and id. */
const withdrawals = new Map<string, AbortController>();
/** By fingerprint. */
const attachments = new LRUCache<string, Uint8Array>({
  maxSize: 64 << 20,
  sizeCalculation: ({ length }) => length + 1,
});

export async function compute(
  services: Services,
  caller: Caller,
  params: Params<"compute">,
): Promise<Uint8Array> {
  const { cluster, hall, id } = services;
  const { request, secret, fingerprint, seats } = params;
  if (!seats.some(({ server, instance }) => server === id && instance === hall.instance))
    throw new KeymootError("ABORTED", "the request names another replica, or this one before a restart");
  // This code has a client with an old description look for the new one.
  if (seats.some(({ server }) => !cluster.servers.some((member) => member.id === server)))
    throw new KeymootError("UNKNOWN_KEY", "the request names a server that is not in the cluster");
  const [slot, withdrawal] = [slotOf(caller, params), new AbortController()];
  withdrawals.set(slot, withdrawal);
  try {
    return await hall.onThreadOf(fingerprint, seats, async (worker) => {
      // A copy of its own, or the whole message that it came in would cross to the thread.
      const { handle, access } = await worker.parse(request.slice(), own(secret.slice()));
      try {
        if (access.key.fingerprint !== fingerprint)
          throw new KeymootError("INVALID_INPUT", "the call and its request name different keys");
        await hall.trials.admit(
          { ...access.key, epoch: access.epoch },
          seats.map(({ server }) => server),
        );
        const share = await admit(services, caller, access, params);
        if (withdrawal.signal.aborted) throw new KeymootError("ABORTED", "the request was withdrawn");
        const sitting = await hall.sittingFor(access, seats, share);
        return await sitting.serve(access.request, handle, withdrawal.signal);
      } finally {
        void Promise.allSettled([worker.discard(handle)]);
      }
    });
  } finally {
    secret.fill(0);
    withdrawals.delete(slot);
  }
}

export async function withdraw(
  _: Services,
  caller: Caller,
  params: Params<"withdraw">,
): Promise<Result<"withdraw">> {
  withdrawals.get(slotOf(caller, params))?.abort();
  return {};
}

function slotOf({ binding }: Caller, { call }: { call: string }): string {
  return `${binding.join()} ${call}`;
}

export async function attachment(
  { core, keys, hall }: Services,
  _: Caller,
  { certificate, offset }: Params<"attachment">,
): Promise<Result<"attachment">> {
  const key = core.verifyCertificate(certificate);
  const share = await keys.shareFor({ key, epoch: key.epoch, kind: key.kind });
  const whole = attachments.get(key.fingerprint) ?? (await hall.attachment(share));
  attachments.set(key.fingerprint, whole);
  return {
    page: whole.subarray(offset, offset + ATTACHMENT_PAGE),
    more: offset + ATTACHMENT_PAGE < whole.length,
  };
}

/** Answers a peer's call for a lane, which is the last on its connection. */
export function acceptLane(
  { hall }: Services,
  { server }: Caller,
  channel: Channel,
  id: number,
  { sitting, instance, keys }: Params<"lane">,
): void {
  if (server === undefined) throw new KeymootError("DENIED", "only the cluster's servers may open a lane");
  const taken = instance === hall.instance;
  channel.send({ id, result: { taken } });
  if (taken) hall.takeLane(server, sitting, new Lane(channel.handOver(), keys, "called"));
}
