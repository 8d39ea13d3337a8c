// A cluster of real server processes on loopback, each of which a test can stop, hang and restart.

import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  type ClusterDescription,
  type ConnectOptions,
  connect,
  generateIdentity,
  type Keymoot,
  type Kind,
  type NewIdentity,
} from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import getPort from "get-port";
import { KEYMOOT, keymoot, type RunOptions } from "./command.ts";

const ADMIN_RULE = { principal: "admin", key: "*", operations: ["*"] };

export class TestServer {
  log = "";
  process?: ChildProcess;

  constructor(
    readonly id: number,
    readonly url: string,
    readonly identity: NewIdentity,
    readonly folder: string,
    readonly args: string[],
  ) {}

  get database() {
    return join(this.folder, "keymoot.db");
  }

  /** `wrapper` is a command that runs the server's, such as a shell that first sets a limit. */
  async start(wrapper: string[] = []) {
    const [command, ...args] = [...wrapper, process.execPath, KEYMOOT, "server", "start", ...this.args];
    const child = spawn(command, args, { stdio: ["ignore", "ignore", "pipe", "ipc"] });
    this.process = child;
    child.stderr.on("data", (chunk) => {
      this.log += chunk;
    });
    await new Promise((resolve, reject) => {
      child
        .once("message", resolve)
        .once("exit", () => reject(new Error(`server ${this.id} ended: ${this.log}`)));
    });
  }

  async kill() {
    const child = this.process;
    this.process = undefined;
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  /** The process keeps its sockets open and answers nothing. */
  hang() {
    this.process?.kill("SIGSTOP");
  }

  /** Brings the server back, whatever was done to it. */
  async revive() {
    if (!this.process?.kill("SIGCONT")) await this.start();
  }
}

export interface ClusterOptions {
  servers?: number;
  threshold?: number;
  /** How many administrators there are, named admin, admin2 and so on, and how many must sign. */
  administrators?: [needed: number, total: number];
  /** The keys to create. By default, the records key `default`. */
  keys?: Record<string, Kind>;
}

export class TestCluster {
  /** A scratch folder, which goes with the cluster. */
  readonly dir = mkdtempSync(join(tmpdir(), "keymoot-test-"));
  readonly servers: TestServer[] = [];
  readonly admins: NewIdentity[] = [];
  description: ClusterDescription;
  /** A client for `admin`, who may do everything. */
  admin: Keymoot;
  readonly #clients: Keymoot[] = [];

  static async start({
    servers = 3,
    threshold = 2,
    administrators = [1, 1],
    keys = { default: "records" },
  }: ClusterOptions = {}) {
    const cluster = new TestCluster();
    for (let i = 0; i < administrators[1]; i++) cluster.admins.push(await generateIdentity());
    for (let id = 1; id <= servers; id++) await cluster.#prepare(id, "cluster.json");
    const names = cluster.admins.map((_, i) => `admin${i === 0 ? "" : i + 1}`);
    cluster.description = cluster.sign({
      version: 1,
      id: randomBytes(16).toString("hex"),
      number: 1,
      threshold,
      servers: cluster.servers.map(({ id, url, identity }) => ({ id, url, identity: identity.publicPart })),
      administrators: {
        threshold: administrators[0],
        members: names.map((name, i) => ({ name, identity: cluster.admins[i].publicPart })),
      },
      signatures: [],
    });
    cluster.write("cluster.json", JSON.stringify(cluster.description));
    for (const [i, name] of names.entries()) cluster.write(`${name}.identity`, cluster.admins[i].secret);

    await cluster.revive();
    cluster.admin = await cluster.connect();
    await cluster.setPolicy({});
    for (const [name, kind] of Object.entries(keys))
      await cluster.carryOut(await cluster.admin.admin.draftKey(name, kind));
    return cluster;
  }

  /** A server that is not started yet. It will read `next.json`, and its own description is `server-ID.json`. */
  async newServer() {
    const id = this.servers.length + 1;
    const server = await this.#prepare(id, "next.json");
    const { url, identity } = server;
    this.write(`server-${id}.json`, JSON.stringify({ version: 1, url, identity: identity.publicPart }));
    return server;
  }

  async #prepare(id: number, description: string) {
    const [identity, folder] = [await generateIdentity(), this.path(`server-${id}`)];
    const secret = this.write(`server-${id}.identity`, identity.secret);
    const args = ["--cluster", this.path(description), "--identity", secret, "--dir", folder];
    const url = `ws://127.0.0.1:${await getPort({ host: "127.0.0.1" })}`;
    const server = new TestServer(id, url, identity, folder, args);
    this.servers.push(server);
    return server;
  }

  /** Runs a command line that must succeed, and gives what it printed. */
  async succeed(line: string) {
    const { status, stdout, stderr } = await this.keymoot(line.split(" "));
    if (status !== 0) throw new Error(`keymoot ${line} ended with ${status}: ${stderr}`);
    return stdout;
  }

  server(id: number) {
    return this.servers[id - 1];
  }

  path(name: string) {
    return join(this.dir, name);
  }

  write(name: string, contents: string | Uint8Array) {
    writeFileSync(this.path(name), contents);
    return this.path(name);
  }

  sign(description: ClusterDescription) {
    return this.admins.reduce(
      (signed, { secret }) => wasm.signCluster(signed, wasm.Identity.parse(secret)),
      description,
    );
  }

  /** The description with some servers at other URLs, such as those of test doubles. */
  rerouted(urls: Record<number, string>) {
    return this.sign({
      ...this.description,
      servers: this.description.servers.map((s) => ({ ...s, url: urls[s.id] ?? s.url })),
    });
  }

  /** A client, as `admin` unless told otherwise. It is closed with the cluster. */
  async connect(options: Partial<ConnectOptions> = {}) {
    const identity = options.getGrant ? undefined : this.admins[0].secret;
    const client = await connect({ cluster: this.description, identity, ...options });
    this.#clients.push(client);
    return client;
  }

  /** Runs the command in the scratch folder, as `admin` unless `--identity` says otherwise. */
  keymoot(args: string[], options: RunOptions = {}) {
    const env = {
      KEYMOOT_CLUSTER: this.path("cluster.json"),
      KEYMOOT_IDENTITY: this.path("admin.identity"),
      ...options.env,
    };
    return keymoot(args, { cwd: this.dir, ...options, env });
  }

  /** Replaces the policy with `document`, plus the rule by which `admin` may do everything. */
  async setPolicy({ rules = [], ...rest }: { rules?: object[]; [section: string]: unknown }) {
    const text = JSON.stringify({ version: 1, ...rest, rules: [ADMIN_RULE, ...rules] }, null, 1);
    await this.carryOut(this.admin.admin.draftPolicy(text, (await this.admin.admin.policy())?.number ?? 0));
  }

  /** Has every administrator sign an order, and applies it. */
  carryOut(draft) {
    const core = new wasm.Core(this.description);
    return this.admin.admin.apply(
      this.admins.reduce((order, { secret }) => core.signOrder(order, wasm.Identity.parse(secret)), draft),
    );
  }

  /** Brings back every server that was killed or hung. */
  async revive() {
    await Promise.all(this.servers.map((server) => server.revive()));
  }

  async stop() {
    for (const client of this.#clients) client.close();
    await Promise.all(this.servers.map((server) => server.kill()));
    rmSync(this.dir, { recursive: true, force: true });
  }
}

export async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function texts(records: AsyncIterable<Uint8Array>) {
  return (await collect(records)).map((record) => Buffer.from(record).toString());
}
