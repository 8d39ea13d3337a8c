// A server that cheats the other members of a sitting. It stands between a real server and a peer that
// calls it, with the identities of both, so it can change what the real one sends.

import { once } from "node:events";
import { Channel, Frames, wasm } from "@keymoot/sdk/internal";
import { WebSocket, WebSocketServer } from "ws";
import { Lane } from "../../server-node/src/joint/lane.ts";
import type { TestCluster } from "./cluster.ts";

/** The type of a lane's messages that carry the computation. */
const PIECE = 0;

/**
 * Restarts `victim` so that it reaches `cheat`, whose id must be higher, through the double. `change` may
 * alter each message of the computation, counted from 0 in each sitting.
 */
export async function startLaneDouble(
  cluster: TestCluster,
  { victim, cheat }: { victim: number; cheat: number },
  change: (message: Buffer, index: number) => void,
) {
  const core = new wasm.Core(cluster.description);
  const identityOf = (id) => wasm.Identity.parse(cluster.server(id).identity.secret);

  async function relay(near: Frames, far: Frames) {
    const caller = await Channel.accept(near, core, identityOf(cheat));
    const called = await Channel.dial(far, core, identityOf(victim), cheat);
    const answered = (async () => {
      for await (const answer of called.messages()) {
        caller.send(answer);
        if (answer.result?.taken) return called.handOver();
      }
    })();
    const calls = async () => {
      for await (const call of caller.messages()) {
        called.send(call);
        if (call.method !== "lane") continue;
        await answered;
        caller.handOver();
        return new Uint8Array(call.params.keys);
      }
    };
    const [keys] = await Promise.all([calls(), answered]);
    const [toVictim, toCheat] = [new Lane(near, keys.slice(), "called"), new Lane(far, keys, "caller")];
    const pass = async (from, to, alter) => {
      for (let index = 0; ; ) {
        const [type, message] = await from.receive();
        if (type === PIECE) alter(message, index++);
        to.send(type, message);
      }
    };
    await Promise.all([pass(toCheat, toVictim, change), pass(toVictim, toCheat, () => {})]);
  }

  const listener = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  listener.on("connection", (socket) => {
    const ends = [new Frames(socket), new Frames(new WebSocket(cluster.server(cheat).url))];
    relay(...ends).catch(() => ends.map((end) => end.close("the other side has gone")));
  });
  await once(listener, "listening");

  const server = cluster.server(victim);
  const description = cluster.rerouted({ [cheat]: `ws://127.0.0.1:${listener.address().port}` });
  server.args[server.args.indexOf("--cluster") + 1] = cluster.write(
    "rerouted.json",
    JSON.stringify(description),
  );
  await server.kill();
  await server.start();
  return {
    close() {
      for (const client of listener.clients) client.terminate();
      listener.close();
    },
  };
}
