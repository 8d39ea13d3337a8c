// The server's HTTP face: a health check, and the WebSocket that carries everything else.

import websocket from "@fastify/websocket";
import { Frames, MAX_FRAME } from "@keymoot/sdk/internal";
import type { FastifyInstance } from "fastify";
import type { Services } from "./services.ts";
import { serveSession } from "./session.ts";
import { WaitingRoom } from "./waiting-room.ts";

export async function addRoutes(app: FastifyInstance, services: Services): Promise<void> {
  const room = new WaitingRoom();
  app.server.on("connection", (socket) => room.admit(socket.setKeepAlive(true, 60_000)));

  await app.register(websocket, {
    options: { maxPayload: MAX_FRAME, perMessageDeflate: false },
    errorHandler: (_, socket) => socket.terminate(),
    async preClose() {
      for (const client of app.websocketServer.clients) client.terminate();
    },
  });

  app.get("/health", async (_, reply) => {
    const problem = await services.audit.problem();
    return reply
      .code(problem ? 503 : 200)
      .send({ healthy: !problem, problem, cluster: services.cluster.id, server: services.id });
  });

  app.get(
    "/",
    {
      websocket: true,
      // Only browsers send an origin. Refusing it here stops any other site's page from even trying a key.
      async onRequest({ headers: { origin } }, reply) {
        if (origin === undefined || services.policies.current.policy.allowsOrigin(origin)) return;
        services.log.warn({ origin }, "refused a page whose origin the policy does not list");
        await reply.code(403).send({ error: "the policy does not list this origin" });
      },
    },
    (socket, request) => void serveSession(services, new Frames(socket), room.seatOf(request.raw.socket)),
  );
}
