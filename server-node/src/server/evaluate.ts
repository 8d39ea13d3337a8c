// The one path to a share, for every kind of key: parse, authorize, charge and log, evaluate.

import { KeymootError, type Part } from "@keymoot/sdk";
import { counted, hasCode, messageOf, type Params, type wasm } from "@keymoot/sdk/internal";
import { formatDuration } from "../duration.ts";
import { authorize, metersOf, type Principal } from "../policy/authorize.ts";
import type { Shortfall } from "../store/quotas.ts";
import type { Caller } from "./caller.ts";
import type { Services } from "./services.ts";

export function evaluate(
  services: Services,
  principal: Caller,
  params: Params<"evaluate">,
): Promise<Uint8Array> {
  return services.crypto.run(async (worker) => {
    const { handle, access } = await worker.parse(params.request, principal.binding, params.voucher);
    const share = await admit(services, principal, access, params).catch(async (error: unknown) => {
      await worker.discard(handle);
      throw error;
    });
    return worker
      .evaluate(handle, `${access.key.fingerprint} ${access.epoch}`, share)
      .catch((error: unknown) => {
        if (!hasCode(error, "DAMAGED_DATA", "UNSUPPORTED_VERSION", "WRONG_CLUSTER")) throw error;
        // It is this server's trouble, and says nothing about the client's data.
        services.log.error({ key: access.key.name }, messageOf(error));
        throw new KeymootError("UNAVAILABLE", `its share of key ${access.key.name} is damaged`);
      });
  });
}

/** Gives the encrypted share only once the policy allows the access and the log holds it. */
export async function admit(
  { policies, keys, audit }: Services,
  principal: Principal,
  access: wasm.Access,
  { call, reason }: Pick<Params<"evaluate">, "call" | "reason">,
): Promise<Uint8Array> {
  const { operation, elements, file, inputs, recipient, address, caller } = access.usage;
  const key = access.key.name;
  const event = {
    principal: principal.name,
    key,
    keyVersion: access.key.version,
    operation,
    elements,
    reason,
    file,
    inputs,
    recipient,
    address,
  };
  const id = `${call} ${access.request.slice(0, 16)}`;
  try {
    const ways = metersOf(
      authorize(
        policies.current.policy,
        principal,
        { operation, key, file, inputs, recipient, address },
        Date.now(),
      ),
      principal,
    );
    if (caller !== undefined && caller !== principal.name) {
      const act = operation === "identity-read" ? "read in another's name" : "write in another writer's name";
      throw new KeymootError("DENIED", `${principal.name} may not ${act}`);
    }
    if (access.refusal) throw new KeymootError("DENIED", access.refusal);
    const share = await keys.shareFor(access);
    const charge = ways[0]?.length ? { elements, ways } : undefined;
    const shortfall = await audit.record({ ...event, access: id, outcome: "released" }, charge);
    if (shortfall) throw overQuota(principal, elements, shortfall);
    return share;
  } catch (error) {
    if (hasCode(error, "DENIED", "QUOTA_EXCEEDED", "WRONG_KEY_KIND")) {
      await audit.denied(
        {
          ...event,
          access: id,
          inputs: inputs && { ...inputs, left: inputs.left.slice(0, 8), right: inputs.right.slice(0, 8) },
          file: file && { ...file, parts: around(file.parts) },
        },
        error,
      );
    }
    throw error;
  }
}

function overQuota({ name }: Principal, elements: number, { meter, retryAfterMs }: Shortfall): KeymootError {
  const quota = `${name}'s quota of ${counted(meter.limit, "element")} in ${formatDuration(meter.periodMs)}`;
  return retryAfterMs === undefined
    ? new KeymootError("QUOTA_EXCEEDED", `${counted(elements, "element")} at once is more than ${quota}`)
    : new KeymootError(
        "QUOTA_EXCEEDED",
        `this would pass ${quota}: try again in ${formatDuration(Math.ceil(retryAfterMs / 1000) * 1000)}`,
        { retryAfterMs },
      );
}

/** One part around them all, so that being refused cannot fill the disk quickly. */
function around(parts: Part[]): Part[] {
  if (parts.length < 2) return parts;
  const spans = parts.flatMap(({ span }) => span ?? []);
  const first = Math.min(...parts.map((part) => part.first));
  const count = Math.max(...parts.map((part) => part.first + part.count)) - first;
  const span = {
    from: Math.min(...spans.map(({ from }) => from)),
    to: Math.max(...spans.map(({ to }) => to)),
  };
  return [{ first, count, span: spans.length > 0 ? span : undefined }];
}
