import { KeymootError } from "@keymoot/sdk";
import { CALL, CALLS, Channel, type Frames, hasCode, MAX_MESSAGE, messageOf } from "@keymoot/sdk/internal";
import * as v from "valibot";
import { acceptLane } from "../joint/handlers.ts";
import { type Caller, CallerId } from "./caller.ts";
import { HANDLERS } from "./handlers.ts";
import type { Services } from "./services.ts";
import type { Visit } from "./traffic.ts";
import type { Seat } from "./waiting-room.ts";

/** What someone whom the server does not know may send: enough for a few tries with a grant. */
const STRANGER = { messageBytes: 16_384, calls: 32 };
/** Calls in progress on one connection. Past that, the server stops reading from it. */
const MAX_CALLS = 64;
/** A client that leaves this much unread is cut off. */
const MAX_BACKLOG = 16 * MAX_MESSAGE;

/** Serves one connection until it closes. Whatever goes wrong costs only that connection. */
export async function serveSession(
  services: Services,
  frames: Frames,
  seat: Seat,
  visit: Visit,
): Promise<void> {
  try {
    const channel = await Channel.accept(frames, services.core, services.identity);
    channel.limit = STRANGER.messageBytes;
    const callerId = new CallerId(services, channel);
    let refusals = 0;

    const identify = async (): Promise<Caller> => {
      await services.policies.catchUp();
      try {
        const caller = await callerId.identify();
        seat.leave();
        visit.isPeer = caller.server !== undefined;
        channel.limit = MAX_MESSAGE;
        refusals = 0;
        return caller;
      } catch (error) {
        // A revoked caller or an expired grant has as long as any stranger to put that right.
        seat.take();
        if (!hasCode(error, "GRANT_EXPIRED")) {
          if (++refusals > STRANGER.calls) frames.close("too many refusals");
          await services.audit.strangerDenied(channel.peer, error);
        }
        throw error;
      }
    };

    const answer = async (method: string, params: unknown): Promise<unknown> => {
      if (!Object.hasOwn(CALLS, method))
        throw new KeymootError("UNSUPPORTED_VERSION", "the server does not know this call");
      const parsed = v.safeParse(CALLS[method as keyof typeof CALLS].params, params);
      if (!parsed.success)
        throw new KeymootError(
          "INVALID_INPUT",
          `the call's ${v.getDotPath(parsed.issues[0]) ?? "form"} is malformed`,
        );
      // A share is the same under any description, so its requests are spared this reading.
      if (method !== "evaluate") await services.clusters.catchUp();
      if (method !== "hello")
        return HANDLERS[method as keyof typeof HANDLERS](services, await identify(), parsed.output as never);
      callerId.present((parsed.output as { grant?: string }).grant);
      return { principal: (await identify()).name };
    };

    const inProgress = new Set<Promise<void>>();
    for await (const message of channel.messages()) {
      const { id, method, params } = v.parse(CALL, message, { message: "a malformed call" });
      if (method === "lane") {
        const lane = v.parse(CALLS.lane.params, params, { message: "a malformed call" });
        await services.clusters.catchUp();
        return acceptLane(services, await identify(), channel, id, lane);
      }
      if (!services.traffic.begin(visit, method)) continue;
      const answering = answer(method, params);
      services.metrics?.watch(method, answering);
      const call = answering
        .then((result) => channel.send({ id, result }))
        .catch((error: unknown) => channel.send({ id, error: forClient(services, error).toJSON() }))
        .finally(() => {
          inProgress.delete(call);
          services.traffic.end(visit);
        });
      inProgress.add(call);
      if (inProgress.size >= MAX_CALLS) await Promise.race(inProgress);
      if (frames.backlog > MAX_BACKLOG) throw new Error("the client does not read its answers");
    }
  } catch (error) {
    frames.close(messageOf(error));
    services.log.debug(`connection ended: ${messageOf(error)}`);
  }
}

function forClient({ log }: Services, error: unknown): KeymootError {
  if (error instanceof KeymootError) return error;
  log.error(error, "a call failed");
  return new KeymootError("UNAVAILABLE", "an internal error, which is in the server's log");
}
