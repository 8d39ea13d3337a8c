import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { generateIdentity, issueGrant } from "@keymoot/sdk";
import { type Connection, wasm } from "@keymoot/sdk/internal";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { at, between, callOnce, dial, span } from "./access-helpers.ts";
import { TestCluster, texts } from "./harness/cluster.ts";
import { startDouble } from "./harness/double.ts";

const TIMES = ["13:30", "14:00", "14:30", "15:00", "17:00"];
const HOUR = span("14:00", "15:00");
const newKeys = () => generateKeyPairSync("ec", { namedCurve: "P-256" });
const issuerKeys = newKeys();

let cluster: TestCluster;
let file: Uint8Array;
let known: Connection;
let idlers: Promise<unknown>;
const policy = {
  issuers: { app: { algorithm: "ES256", key: issuerKeys.publicKey.export({ type: "spki", format: "pem" }) } },
  origins: ["https://app.example.com", "http://localhost:*"],
  rules: [
    { issuer: "app", key: "default", operations: ["decrypt"], ...between("13:00", "16:00") },
    { issuer: "app", key: "default", operations: ["encrypt"] },
  ],
};

/** A backend whose clock is `offsetMs` ahead. */
const backend =
  (options = {}, offsetMs = 0) =>
  (request) => {
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + offsetMs);
    const grant = issueGrant({
      ...request,
      issuer: "app",
      privateKey: issuerKeys.privateKey.export({ type: "pkcs8", format: "pem" }),
      subject: "user-7",
      allow: [{ key: "default", operations: ["decrypt"], ...HOUR }],
      ...options,
    });
    clock.mockRestore();
    return grant;
  };
const signIn = (getGrant, options = {}) => cluster.connect({ getGrant, threads: 0, ...options });
const closed = (socket) => new Promise((resolve) => socket.on("error", () => {}).once("close", resolve));
async function openTcp(server: number) {
  const socket = connectTcp(Number(new URL(cluster.server(server).url).port), "127.0.0.1").resume();
  await once(socket, "connect");
  return socket;
}

beforeAll(async () => {
  cluster = await TestCluster.start();
  await cluster.setPolicy(policy);
  file = await cluster.admin.records("default").encrypt(TIMES, { time: at });
  // These wait while the other tests run.
  known = dial(cluster, cluster.admins[0].secret, 1);
  await known.call("hello", {});
  const stranger = dial(cluster, (await generateIdentity()).secret, 1);
  idlers = Promise.all([
    closed(await openTcp(1)),
    closed(new WebSocket(cluster.server(1).url)),
    vi.waitUntil(() => stranger.isClosed, { timeout: 100_000 }),
  ]);
});
afterAll(() => cluster.stop());

describe("a grant", () => {
  test("allows what it lists, under the name issuer:subject", async () => {
    const kms = await signIn(backend());
    const records = kms.records("default");
    expect(await texts(records.decrypt(file, HOUR))).toEqual(["14:00", "14:30"]);
    await expect(texts(records.decrypt(file, span("13:00", "15:00")))).rejects.toMatchObject({
      allowed: [HOUR],
    });
    await expect(records.encrypt(["row"])).rejects.toThrow("the grant does not allow it");
    const { accesses } = await cluster.admin.audit.query({ principal: "app:user-7" });
    expect(accesses.map(({ outcome }) => outcome)).toEqual(["released", "denied", "denied"]);
  });

  test("is never wider than its issuer's rules, even if its subject is called admin", async () => {
    const kms = await signIn(
      backend({ subject: "admin", allow: [{ key: "*", operations: ["*", "audit"] }] }),
    );
    await expect(texts(kms.records("default").decrypt(file))).rejects.toMatchObject({
      allowed: [span("13:00", "16:00")],
    });
    await expect(kms.audit.query()).rejects.toMatchObject({ code: "DENIED" });
  });

  test.each([
    ["is signed with another key", { privateKey: newKeys().privateKey }, "not signed with the key"],
    [
      "uses another algorithm",
      { algorithm: "HS256", privateKey: Buffer.from(policy.issuers.app.key) },
      "not signed with the key",
    ],
    ["names an unknown issuer", { issuer: "other" }, "does not name its issuer"],
    ["is for another cluster", { cluster: "0".repeat(32) }, "another cluster"],
    ["lasts too long", { lifetimeSeconds: 3601 }, "longer than the 1 hour"],
    [
      "has a misspelt limit",
      { allow: [{ key: "default", operations: ["decrypt"], until: 1 }] },
      "allow.0.until",
    ],
    ["has a line break in its subject", { subject: "a\nb" }, "claim sub"],
  ])("is refused if it %s", async (_, options, why) => {
    await expect(signIn(backend(options))).rejects.toMatchObject({
      code: "DENIED",
      message: expect.stringContaining(why),
    });
  });

  test("is not issued from bad options, and the error leaves the key out", async () => {
    const request = { cluster: cluster.description.id, sessionKey: "a".repeat(43) };
    for (const options of [
      { lifetimeSeconds: Number.NaN },
      { sessionKey: "short" },
      { privateKey: "hunter2" },
    ]) {
      await expect(backend(options)(request)).rejects.toMatchObject({
        code: "INVALID_INPUT",
        message: expect.not.stringContaining("hunter2"),
      });
    }
  });

  test("is of no use to a thief without the session key", async () => {
    let stolen: string;
    await signIn(async (request) => {
      stolen = await backend()(request);
      return stolen;
    });
    await expect(signIn(() => stolen)).rejects.toThrow("issued to another session key");
  });

  test("tolerates 60 s of clock skew, and names the clock beyond that", async () => {
    const brief = { lifetimeSeconds: 1 };
    for (const offset of [55_000, -45_000])
      expect(await (await signIn(backend(brief, offset))).principal()).toBe("app:user-7");
    for (const [offset, way] of [
      [80_000, "ahead"],
      [-65_000, "behind"],
    ]) {
      await expect(signIn(backend(brief, offset))).rejects.toMatchObject({
        code: "CLOCK_SKEW",
        message: expect.stringContaining(`clock is over 60 s ${way}`),
      });
    }
  });

  test("is renewed once when it expires in the middle of a job", async () => {
    const writing = { allow: [{ key: "default", operations: ["encrypt"] }] };
    const getGrant = vi
      .fn(backend(writing))
      .mockImplementationOnce(backend({ ...writing, lifetimeSeconds: 1 }, -58_000));
    const kms = await signIn(getGrant);
    async function* rows() {
      yield "before";
      await sleep(3100);
      yield "after";
    }
    const written = await kms.records("default").encrypt(rows());
    expect(getGrant).toHaveBeenCalledTimes(2);
    const reading = cluster.admin.records("default").decrypt(written, { writer: "app:user-7" });
    expect(await texts(reading)).toEqual(["before", "after"]);
  });

  test.each([
    ["throws at once", () => JSON.parse("no session")],
    ["is offline", () => Promise.reject(new Error("offline"))],
    ["gives an error page", async () => "<h1>502 Bad Gateway</h1>"],
    ["never answers", () => new Promise(() => {})],
  ])("is asked for again after a backend that %s", async (_, failing) => {
    const timeout = AbortSignal.timeout;
    const hurry = vi.spyOn(AbortSignal, "timeout").mockImplementationOnce(() => timeout(50));
    onTestFinished(() => hurry.mockRestore());
    const kms = await signIn(vi.fn(backend()).mockImplementationOnce(failing), { lazy: true });
    await expect(kms.principal()).rejects.toMatchObject({ code: "GRANT_UNAVAILABLE" });
    expect(await kms.principal()).toBe("app:user-7");
  });

  test("stops working on an open connection once its issuer is removed", async () => {
    const kms = await signIn(backend());
    await cluster.setPolicy({});
    onTestFinished(() => cluster.setPolicy(policy));
    await expect(texts(kms.records("default").decrypt(file, HOUR))).rejects.toThrow(
      "does not name its issuer",
    );
  });
});

describe("a server that replays what it saw to the others", () => {
  test("gets nothing for the client's grant and request, as itself or as anyone else", async () => {
    const seen = {};
    const double = await startDouble(cluster, 1, async ({ method, params }) => {
      seen[method] = structuredClone(params);
      if (method === "hello") return { principal: "app:user-7" };
      throw { code: "UNAVAILABLE", message: "busy" };
    });
    onTestFinished(double.close);
    const client = await generateIdentity();
    const options = { identity: client.secret, cluster: cluster.rerouted({ 1: double.url }), prefer: [1] };
    expect(
      await texts((await signIn(backend(), options)).records("default").decrypt(file, HOUR)),
    ).toHaveLength(2);

    const replay = async (secret: string, server: number) => {
      const connection = dial(cluster, secret, server);
      onTestFinished(() => connection.close("done"));
      await Promise.allSettled([connection.call("hello", seen.hello)]);
      return connection.call("evaluate", seen.evaluate);
    };
    for (const server of [2, 3]) {
      expect(await replay(client.secret, server)).toBeInstanceOf(Uint8Array);
      await expect(replay(cluster.server(1).identity.secret, server)).rejects.toThrow(
        "server 1 may not decrypt",
      );
      await expect(replay((await generateIdentity()).secret, server)).rejects.toThrow("another session key");
    }
  });

  test("gets no answer to the client's very frames", async () => {
    const frames = [];
    const tap = new WebSocketServer({ host: "127.0.0.1", port: 0 }).on("connection", (client) => {
      const server = new WebSocket(cluster.server(1).url).on("message", (frame) => client.send(frame));
      const opened = once(server, "open");
      client.on("close", () => server.close());
      client.on("message", (frame) => frames.push(frame) && opened.then(() => server.send(frame)));
    });
    onTestFinished(() => tap.close());
    await once(tap, "listening");
    const rerouted = cluster.rerouted({ 1: `ws://127.0.0.1:${tap.address().port}` });
    const kms = await cluster.connect({ cluster: rerouted, prefer: [1], threads: 0 });
    await texts(kms.records("default").decrypt(file));
    await vi.waitUntil(() => frames.length >= 4, { timeout: 30_000 });
    kms.close();

    const answersFrom = async (server: number) => {
      const answers = [];
      const socket = new WebSocket(cluster.server(server).url).on("message", (frame) => answers.push(frame));
      await once(socket, "open");
      for (const frame of frames) socket.send(frame);
      await closed(socket);
      return answers.length;
    };
    // Only the server that they were for can read the first frame, and it gets no further than its handshake.
    expect(await answersFrom(1)).toBeLessThanOrEqual(1);
    expect([await answersFrom(2), await answersFrom(3)]).toEqual([0, 0]);
  });
});

test.each([
  ["https://app.example.com", "open"],
  ["http://localhost:5173", "open"],
  ["https://app.example.com:8443", "403"],
  ["http://app.example.com", "403"],
  ["https://app.example.com.example.net", "403"],
  ["http://localhost.example.net:80", "403"],
  ["null", "403"],
])("a page from %s gets: %s", async (origin, outcome) => {
  const socket = new WebSocket(cluster.server(2).url, { origin });
  expect(await once(socket, "open").then(() => "open", String)).toContain(outcome);
  socket.terminate();
});

describe("unauthenticated connections", () => {
  test("are refused and logged, and may send only a little", async () => {
    const { secret, publicPart } = await generateIdentity();
    const send = (bytes: number) =>
      callOnce(cluster, secret, 2, "evaluate", { request: new Uint8Array(bytes), call: "" });
    await expect(send(1000)).rejects.toMatchObject({ code: "DENIED" });
    await expect(send(17_000)).rejects.toMatchObject({ code: "UNAVAILABLE" });
    const { accesses } = await cluster.admin.audit.query({
      principal: `unknown ${wasm.channelKeyOf(publicPart)}`,
    });
    expect(accesses).toMatchObject([{ operation: "connect", outcome: "denied", deniedBy: [2] }]);
  });

  test("are cut off after 32 refusals, and cannot fill the log", async () => {
    const { secret, publicPart } = await generateIdentity();
    for (let round = 0; round < 5; round++) {
      const connection = dial(cluster, secret, 3);
      const codes = [];
      for (let i = 0; i < 40; i++) codes.push(await connection.call("hello", {}).catch(({ code }) => code));
      expect(codes.filter((code) => code === "DENIED")).toHaveLength(32);
    }
    const { accesses } = await cluster.admin.audit.query({
      principal: `unknown ${wasm.channelKeyOf(publicPart)}`,
    });
    // The minute may turn once.
    expect(accesses.length).toBeLessThanOrEqual(2 * 60);
    expect(accesses.length).toBeGreaterThan(0);
  });

  test("number at most 512, and do not keep a known client out", async () => {
    const sockets = [];
    onTestFinished(() => sockets.forEach((socket) => void socket.destroy()));
    for (let i = 0; i < 520; i++) sockets.push((await openTcp(2)).on("error", () => {}));
    expect(await callOnce(cluster, cluster.admins[0].secret, 2, "hello", {})).toEqual({ principal: "admin" });
    await vi.waitUntil(() => sockets.slice(0, 8).every(({ destroyed }) => destroyed), { timeout: 5000 });
    expect(sockets.at(-1).destroyed).toBe(false);
  });

  test("are closed after a while at every stage, and known ones are not", async () => {
    await idlers;
    expect(known.isClosed).toBe(false);
    known.close("done");
  });
});
