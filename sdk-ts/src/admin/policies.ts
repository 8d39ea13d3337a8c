import type { Core, Order, PolicyOrder } from "../../wasm/keymoot.js";
import { KeymootError } from "../errors.ts";
import type { Link } from "../net/link.ts";

/** The policy in force at one server, if one was ever set there. */
export async function policyAt(
  core: Core,
  link: Link,
  signal?: AbortSignal,
): Promise<{ policy: PolicyOrder; order: Order } | undefined> {
  const { order: unchecked } = await link.call("getPolicy", {}, { signal, timeoutMs: 3000 });
  try {
    const order = unchecked && core.authorizeOrder(unchecked).order;
    return order && "setPolicy" in order.action ? { policy: order.action.setPolicy, order } : undefined;
  } catch (cause) {
    throw new KeymootError("PEER_MISBEHAVED", "sent a policy that its administrators did not sign", {
      cause,
    });
  }
}

export function newestPolicy<T extends { policy: PolicyOrder }>(
  held: Iterable<T | undefined>,
): T | undefined {
  return [...held].flatMap((one) => one ?? []).sort((a, b) => b.policy.number - a.policy.number)[0];
}
