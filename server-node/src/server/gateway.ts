// The server's HTTP face: health checks, and the WebSocket that carries everything else.

import websocket from "@fastify/websocket";
import { Frames, MAX_FRAME } from "@keymoot/sdk/internal";
import Fastify, { type FastifyInstance, type FastifyReply, LogController } from "fastify";
import type { ServerSettings } from "./options.ts";
import type { Services } from "./services.ts";
import { serveSession } from "./session.ts";
import { WaitingRoom } from "./waiting-room.ts";

export function createApp(server: number, { tls, log = "info" }: ServerSettings): FastifyInstance {
  return Fastify({
    https: tls ?? null,
    logger: {
      stream: process.stderr,
      level: log,
      base: { server, pid: process.pid },
      formatters: { level: (level) => ({ level }) },
      // An error's other fields may hold what was being read or written.
      serializers: { err: ({ name, message, stack = "" }) => ({ type: name, message, stack }) },
    },
    logController: new LogController({ disableRequestLogging: true }),
    forceCloseConnections: true,
  });
}

/** Once `stopping` fires, the server says that it is not ready. */
export async function addRoutes(
  app: FastifyInstance,
  services: Services,
  stopping: AbortSignal,
): Promise<void> {
  const room = new WaitingRoom();
  app.server.on("connection", (socket) => room.admit(socket.setKeepAlive(true, 60_000)));

  await app.register(websocket, {
    options: { maxPayload: MAX_FRAME, perMessageDeflate: false },
    errorHandler: (_, socket) => socket.terminate(),
    async preClose() {
      for (const client of app.websocketServer.clients) client.terminate();
    },
  });

  const report = (reply: FastifyReply, problem?: string): FastifyReply =>
    reply
      .code(problem ? 503 : 200)
      .send({ healthy: !problem, problem, cluster: services.cluster.id, server: services.id });
  app.get("/live", async () => ({ live: true }));
  app.get("/health", async (_, reply) => report(reply, await services.audit.problem()));
  app.get("/ready", async (_, reply) =>
    report(reply, stopping.aborted ? "it is shutting down" : await services.audit.problem()),
  );

  app.get(
    "/",
    {
      websocket: true,
      // Only browsers send an origin. Refusing it here stops any other site's page from even trying a key.
      async onRequest({ headers: { origin } }, reply) {
        if (origin === undefined) return;
        await services.policies.catchUp();
        if (services.policies.current.policy.allowsOrigin(origin)) return;
        services.log.warn({ origin }, "refused a page whose origin the policy does not list");
        await reply.code(403).send({ error: "the policy does not list this origin" });
      },
    },
    (socket, request) =>
      void serveSession(
        services,
        new Frames(socket),
        room.seatOf(request.raw.socket),
        services.traffic.arrive(socket),
      ),
  );
}
