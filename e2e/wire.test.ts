// Bad input on a connection costs that connection, and no other.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Channel, Connection, Frames, MAX_FRAME, wasm } from "@keymoot/sdk/internal";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import WebSocket from "ws";
import { TestCluster } from "./harness/cluster.ts";
import { flipped } from "./harness/data.ts";

let cluster: TestCluster;
let core: wasm.Core;
let admin: wasm.Identity;
let bystander: Connection;
beforeAll(async () => {
  cluster = await TestCluster.start({ servers: 2, keys: {} });
  core = new wasm.Core(cluster.description);
  admin = wasm.Identity.parse(cluster.admins[0].secret);
  bystander = new Connection(core, admin, cluster.description.servers[0]);
  await bystander.call("hello", {});
});
afterEach(async () => expect(await bystander.call("status", {})).toHaveProperty("policy"));
afterAll(() => cluster.stop());

async function open() {
  const socket = new WebSocket(cluster.server(1).url);
  await once(socket, "open");
  return socket;
}

/** The server also closes a stranger's connection that idles for 10 s, which must not count. */
const closing = (socket) => once(socket, "close", { signal: AbortSignal.timeout(8000) });

test.each([
  ["text", "hello"],
  ["an empty frame", Buffer.alloc(0)],
  ["noise", randomBytes(1300)],
  ["an oversized frame", Buffer.alloc(MAX_FRAME + 1)],
])("%s in place of a handshake closes the connection", async (_, frame) => {
  const socket = await open();
  socket.send(frame);
  await expect(closing(socket)).resolves.toBeDefined();
});

describe("after the handshake", () => {
  const HELLO = { id: 0, method: "hello", params: {} };

  async function dial(identity = admin) {
    const socket = await open();
    const channel = await Channel.dial(new Frames(socket), core, identity, 1);
    const messages = channel.messages();
    return { socket, channel, reply: async () => (await messages.next()).value };
  }

  /** Has the next frame that `socket` sends replaced by those that `change` makes of it. */
  function intercept(socket, change) {
    socket.send = (frame) => {
      delete socket.send;
      for (const changed of change(frame)) socket.send(changed);
    };
  }

  test.each([
    ["a changed frame", (frame) => [flipped(frame, 3)]],
    ["a replayed frame", (frame) => [frame, frame]],
    ["an oversized frame", () => [Buffer.alloc(MAX_FRAME + 1)]],
  ])("%s closes the connection", async (_, change) => {
    const { socket, channel } = await dial();
    intercept(socket, change);
    channel.send(HELLO);
    await expect(closing(socket)).resolves.toBeDefined();
  });

  test("a message that is no call closes the connection", async () => {
    const { channel, reply } = await dial();
    channel.send([1, 2, 3]);
    await expect(reply()).rejects.toMatchObject({ code: "UNAVAILABLE" });
  });

  test("a stranger's long message closes the connection unanswered", async () => {
    const { channel, reply } = await dial(wasm.Identity.generate());
    channel.send({ ...HELLO, padding: new Uint8Array(20_000) });
    await expect(reply()).rejects.toMatchObject({ code: "UNAVAILABLE" });
  });

  test("a stranger who skips the greeting is refused all the same", async () => {
    const { channel, reply } = await dial(wasm.Identity.generate());
    channel.send({ id: 0, method: "keys", params: {} });
    expect((await reply()).error.code).toBe("DENIED");
  });

  test.each([
    ["constructor", {}, "UNSUPPORTED_VERSION"],
    ["evaluate", { request: "text" }, "INVALID_INPUT"],
    ["evaluate", { request: Uint8Array.of(1, 0, 255), call: "1" }, "DAMAGED_DATA"],
    ["certify", { certificate: new Uint8Array() }, "DAMAGED_DATA"],
    ["createKey", { order: {} }, "INVALID_INPUT"],
    ["peer", { run: "1", step: 0, message: new Uint8Array() }, "DENIED"],
  ])("a bad call to %s gets an error, and the connection goes on", async (method, params, code) => {
    const { channel, reply } = await dial();
    channel.send({ id: 7, method, params });
    expect(await reply()).toMatchObject({ id: 7, error: { code } });
    channel.send(HELLO);
    expect(await reply()).toEqual({ id: 0, result: { principal: "admin" } });
  });
});
