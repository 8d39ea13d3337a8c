// A cluster set up as docs/operations.md says, with TLS, and what an operator then does with it.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { generateIdentity } from "@keymoot/sdk";
import { Channel, Frames, wasm } from "@keymoot/sdk/internal";
import getPort from "get-port";
import Sqlite from "libsql";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import WebSocket from "ws";
import { parseConfig } from "../server-node/src/cli/server-config.ts";
import { TestServer } from "./harness/cluster.ts";
import { keymoot } from "./harness/command.ts";
import { samplePath } from "./harness/samples.ts";

const dir = mkdtempSync(join(tmpdir(), "keymoot-test-"));
const path = (name) => join(dir, name);
const read = (name) => readFileSync(path(name), "utf8");
const env = { KEYMOOT_CLUSTER: "cluster.json", KEYMOOT_IDENTITY: "ann.identity" };
const run = (line, input?) => keymoot(line.split(" "), { cwd: dir, env, input });
async function ok(line, input?) {
  const { status, stdout, stderr } = await run(line, input);
  expect(status, stderr).toBe(0);
  return stdout;
}
const servers: TestServer[] = [];
const ports: number[] = [];
const get = (port, route) => fetch(`http://127.0.0.1:${ports[port]}${route}`);
let output: string;

/** A connection to server 1, which has TLS, as an administrator. */
async function dial() {
  const socket = new WebSocket(servers[0].url, { ca: read("tls.crt") });
  const [core, ann] = [
    new wasm.Core(JSON.parse(read("cluster.json"))),
    wasm.Identity.parse(read("ann.identity")),
  ];
  const channel = await Channel.dial(new Frames(socket), core, ann, 1);
  const answers = channel.messages();
  const call = async (method, params = {}) => {
    channel.send({ id: 0, method, params });
    return (await answers.next()).value;
  };
  await call("hello");
  return { socket, call };
}

beforeAll(async () => {
  const request = "req -x509 -newkey ed25519 -nodes -keyout tls.key -out tls.crt -subj /CN=test -addext";
  execFileSync("openssl", [...request.split(" "), "subjectAltName=IP:127.0.0.1"], {
    cwd: dir,
    stdio: "ignore",
  });
  chmodSync(path("tls.key"), 0o600);
  vi.stubEnv("NODE_EXTRA_CA_CERTS", path("tls.crt"));
  for (let i = 0; i < 3; i++) ports.push(await getPort({ host: "127.0.0.1" }));
  const urls = [`wss://127.0.0.1:${ports[0]}`, `ws://127.0.0.1:${ports[1]}`];
  await Promise.all([
    ok(`server init --dir a --url ${urls[0]} --tls-certificate tls.crt --tls-key tls.key`),
    ok(`server init --dir b --url ${urls[1]}`),
  ]);
  writeFileSync(path("a/server.yaml"), `metrics: 127.0.0.1:${ports[2]}\nlog: debug\n`, { flag: "a" });
  writeFileSync(path("b/server.yaml"), "shutdown: { notice: 1s }\n", { flag: "a" });
  let admins = "";
  for (const name of ["ann", "bob"]) {
    const { secret, publicPart } = await generateIdentity();
    writeFileSync(path(`${name}.identity`), secret);
    admins += ` --admin ${name}=${publicPart}`;
  }
  await ok(`cluster init a/server.json b/server.json${admins} --admin-threshold 1`);
  await ok(`cluster init a/server.json b/server.json${admins} -o both.json`);
  for (const [i, name] of ["a", "b"].entries()) {
    cpSync(path("cluster.json"), path(`${name}/cluster.json`));
    servers.push(
      new TestServer(i + 1, urls[i], undefined, path(`${name}/data`), [
        "--config",
        path(`${name}/server.yaml`),
      ]),
    );
  }
  await Promise.all(servers.map((server) => server.start()));
  writeFileSync(path("policy.yaml"), '{version: 1, rules: [{principal: ann, key: "*", operations: ["*"]}]}');
  await ok("policy apply policy.yaml");
  await ok("key create k --kind oprf");
  output = await ok("oprf --key k", "x\n");
});
afterAll(async () => {
  await Promise.all(servers.map((server) => server.kill()));
  rmSync(dir, { recursive: true });
});

test("a description is of no use until a majority of administrators have signed", async () => {
  const open = () => new wasm.Core(JSON.parse(read("both.json")));
  expect(open).toThrow("signatures");
  expect(await ok("cluster sign both.json --identity bob.identity")).toContain("root of trust");
  expect(open).not.toThrow();
});

test("files are private, never overwritten, and refused once they are not", async () => {
  for (const name of ["a", "a/server.identity", "a/data", "a/data/keymoot.db"])
    expect(statSync(path(name)).mode & 0o077).toBe(0);
  expect((await run("server init --dir a --url ws://127.0.0.1:1")).stderr).toContain("exists already");
  chmodSync(path("a/server.identity"), 0o644);
  expect((await run("server start --config a/server.yaml")).stderr).toContain("chmod 600");
  chmodSync(path("a/server.identity"), 0o600);
  const inside = await run("server start --identity a/server.identity --dir a");
  expect(inside).toMatchObject({ status: 2, stderr: expect.stringContaining("outside the data folder") });
});

test("the frozen config is read, and mistakes in one are named", () => {
  const file = samplePath("server.yaml");
  const text = readFileSync(file, "utf8");
  expect(parseConfig(file)).toMatchObject({
    data: "/var/lib/keymoot",
    cluster: samplePath("cluster.json"),
    listen: { host: "0.0.0.0", port: 7400 },
    shutdown: { notice: 5000, patience: 30_000 },
  });
  for (const [wrong, message] of [
    [`${text}lsiten: x`, "lsiten is not a known field"],
    [text.replace("7400", "74000"), "listen must be HOST:PORT"],
    [text.replace("/var/lib/keymoot", "."), "outside the data folder"],
    [`${text}postgresUrlFile: postgres://u:password@127.0.0.1/db`, /postgresUrlFile must be a path$/],
  ])
    expect(() => parseConfig(file, wrong)).toThrow(message);
});

test("metrics count calls under bounded labels, and only on their own port", async () => {
  const { socket, call } = await dial();
  await call("invented");
  socket.close();
  const metrics = await (await get(2, "/metrics")).text();
  expect(metrics).toContain('keymoot_calls_total{method="evaluate",outcome="ok"} 1');
  expect(metrics).toContain("keymoot_healthy 1");
  expect(metrics).not.toContain("invented");
  expect((await get(1, "/metrics")).status).toBe(404);
});

test("a known caller over TLS outlasts a crowd of idle sockets", async () => {
  const { socket, call } = await dial();
  const idle = [];
  while (idle.length < 513) {
    idle.push(
      connect(ports[0], "127.0.0.1")
        .on("error", () => {})
        .resume(),
    );
    await once(idle.at(-1), "connect");
  }
  await expect.poll(() => idle[0].closed, { timeout: 30_000 }).toBe(true);
  expect(await call("status")).toHaveProperty("result");
  for (const each of idle) each.destroy();
  socket.close();
});

test("a bad certificate on SIGHUP leaves the old one, and logs are JSON without secrets", async () => {
  const [server, key] = [servers[0], read("tls.key")];
  for (const [text, said] of [
    ["", "was not reloaded"],
    [key, "certificate reloaded"],
  ]) {
    writeFileSync(path("tls.key"), text || "nonsense");
    server.process.kill("SIGHUP");
    await expect.poll(() => server.log, { timeout: 30_000 }).toContain(said);
    (await dial()).socket.close();
  }
  for (const line of server.log.trimEnd().split("\n")) expect(JSON.parse(line)).toHaveProperty("level");
  expect(server.log).not.toMatch(/keymoot-secret|PRIVATE KEY/);
});

test("SIGTERM lets a call in progress finish", async () => {
  const [server, { call }] = [servers[0], await dial()];
  const db = new Sqlite(server.database);
  db.exec("BEGIN EXCLUSIVE");
  // A refused order is answered only once its audit entry is written, or given up on.
  const order = new wasm.Core(JSON.parse(read("cluster.json"))).draftOrder({
    setPolicy: { number: 9, text: "" },
  });
  const answer = call("setPolicy", { order });
  const exit = once(server.process, "exit");
  await (await dial()).call("keys");
  server.process.kill();
  await expect.poll(() => server.log, { timeout: 30_000 }).toContain('"calls":1,"msg":"stopping"');
  db.exec("ROLLBACK");
  db.close();
  expect(await answer).toMatchObject({ error: { code: "DENIED" } });
  expect(await exit).toEqual([0, null]);
  await server.start();
});

test("a running server's backup brings it back, and saved heads show what was lost", async () => {
  await ok("server backup --config b/server.yaml -o b.backup");
  expect(statSync(path("b.backup")).mode & 0o077).toBe(0);
  await ok("oprf --key k", "y\n");
  await ok("audit verify --save heads.json");

  const exit = once(servers[1].process, "exit");
  expect((await get(1, "/ready")).status).toBe(200);
  servers[1].process.kill();
  await expect.poll(async () => (await get(1, "/ready")).status).toBe(503);
  await exit;
  rmSync(path("b/data"), { recursive: true });
  await ok("server restore b.backup --config b/server.yaml");
  await servers[1].start();
  expect(await ok("oprf --key k", "x\n")).toBe(output);
  expect(await run("audit verify --heads heads.json")).toMatchObject({ status: 5 });
});
