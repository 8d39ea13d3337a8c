// A dishonest server. It holds a real server's identity and stands in front of it, so it can change
// any answer before a client sees it.

import { once } from "node:events";
import { Channel, Connection, Frames, wasm } from "@keymoot/sdk/internal";
import { WebSocketServer } from "ws";
import type { TestCluster } from "./cluster.ts";

/** Gives the result to send. `forward` gets the honest server's, for these params or for others. */
export type Behaviour = (call: {
  method: string;
  params;
  forward: (params?) => Promise<unknown>;
}) => Promise<unknown>;

/**
 * The double reaches the real server as `admin`, so its clients should be `admin` too. `rewrite` may change
 * a whole reply, past what a behaviour can.
 */
export async function startDouble(
  cluster: TestCluster,
  id: number,
  behave: Behaviour,
  rewrite = (reply: object, _method: string): unknown => reply,
) {
  const core = new wasm.Core(cluster.description);
  const listener = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  listener.on("connection", async (socket) => {
    const honest = new Connection(
      core,
      wasm.Identity.parse(cluster.admins[0].secret),
      cluster.description.servers[id - 1],
    );
    try {
      const channel = await Channel.accept(
        new Frames(socket),
        core,
        wasm.Identity.parse(cluster.server(id).identity.secret),
      );
      for await (const { id, method, params } of channel.messages()) {
        behave({ method, params, forward: (other = params) => honest.call(method, other) }).then(
          (result) => channel.send(rewrite({ id, result }, method)),
          (error) => channel.send({ id, error: { code: error.code, message: error.message } }),
        );
      }
    } catch {
      honest.close("the client has gone");
    }
  });
  await once(listener, "listening");
  return {
    url: `ws://127.0.0.1:${listener.address().port}`,
    close() {
      for (const client of listener.clients) client.terminate();
      listener.close();
    },
  };
}

/** Is honest, but for what `change` does to the bytes of each share that it sends. */
export function tampering(change: (answer: Uint8Array) => Uint8Array | undefined): Behaviour {
  return async ({ method, forward }) => {
    const result = await forward();
    if (method !== "evaluate") return result;
    const copy = new Uint8Array(result);
    return change(copy) ?? copy;
  };
}
