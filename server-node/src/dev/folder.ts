// The files of a development cluster.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { get } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import {
  type ClusterDescription,
  generateIdentity,
  KeymootError,
  type NewIdentity,
  publicPartOf,
} from "@keymoot/sdk";
import { openCluster, using, wasm } from "@keymoot/sdk/internal";
import getPort from "get-port";
import Sqlite from "libsql";
import { writeJson, writeOutput } from "../cli/output.ts";

const HOST = "127.0.0.1";

export class DevFolder {
  readonly clusterFile: string;
  readonly adminFile: string;
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
    this.clusterFile = join(path, "cluster.json");
    this.adminFile = join(path, "admin.identity");
  }

  serverIdentityFile(id: number): string {
    return join(this.#path, "secrets", `server-${id}.identity`);
  }

  serverFolder(id: number): string {
    return join(this.#path, "servers", String(id));
  }

  /**
   * Makes the folder if need be, and keeps other processes out of it until the result is called.
   * The lock is SQLite's, because the system releases that however this process ends.
   */
  lock(): () => void {
    const isNew = mkdirSync(this.#path, { recursive: true }) !== undefined;
    if (isNew) writeFileSync(join(this.#path, ".gitignore"), "*\n");
    const lock = new Sqlite(join(this.#path, "dev.lock"));
    try {
      lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    } catch (error) {
      lock.close();
      throw (error as { code?: string }).code === "SQLITE_BUSY" ? this.#running() : error;
    }
    return () => void lock.close();
  }

  /** The folder's cluster, made if there is none, with a free port for every server. */
  async prepare(shape: { servers?: number; threshold?: number }): Promise<ClusterDescription> {
    if (!existsSync(this.clusterFile)) return this.#create(shape.servers ?? 3, shape.threshold ?? 2);

    const { cluster } = await openCluster(await readFile(this.clusterFile, "utf8"));
    const { threshold, servers } = cluster;
    if (
      (shape.servers ?? servers.length) !== servers.length ||
      (shape.threshold ?? threshold) !== threshold
    ) {
      throw new KeymootError(
        "CONFLICT",
        `${this.#path} holds a ${threshold}-of-${servers.length} cluster: give another --dir for a new one`,
      );
    }
    const moved = [];
    for (const server of servers) moved.push({ ...server, url: await this.#freeUrl(cluster.id, server.url) });
    if (moved.every(({ url }, i) => url === servers[i]?.url)) return cluster;
    return this.#publish(
      { ...cluster, number: cluster.number + 1, servers: moved },
      await readFile(this.adminFile, "utf8"),
    );
  }

  async #create(size: number, threshold: number): Promise<ClusterDescription> {
    if (!(threshold >= 2 && threshold <= size && size <= 64)) {
      throw new KeymootError("INVALID_INPUT", "a cluster needs 2 ≤ threshold ≤ servers ≤ 64");
    }
    if (existsSync(join(this.#path, "servers"))) {
      throw new KeymootError(
        "CONFLICT",
        `${this.#path} holds servers' shares but no cluster.json: restore that file, or give another --dir`,
      );
    }
    await mkdir(join(this.#path, "secrets"), { recursive: true, mode: 0o700 });
    await writeFile(join(this.#path, "secrets", ".gitignore"), "*\n");
    const admin = await newIdentity(this.adminFile);
    const servers = [];
    for (let id = 1; id <= size; id++) {
      const { publicPart } = await newIdentity(this.serverIdentityFile(id));
      servers.push({ id, url: `ws://${HOST}:${await getPort({ host: HOST })}`, identity: publicPart });
    }
    const administrators = { threshold: 1, members: [{ name: "admin", identity: admin.publicPart }] };
    const id = randomBytes(16).toString("hex");
    return this.#publish(
      { version: 1, id, number: 1, threshold, servers, administrators, signatures: [] },
      admin.secret,
    );
  }

  async #publish(description: ClusterDescription, admin: string): Promise<ClusterDescription> {
    const signed = using(wasm.Identity.parse(admin), (identity) => wasm.signCluster(description, identity));
    await writeJson(this.clusterFile, signed);
    return signed;
  }

  /** The same URL if its port is free, so that clients' copies of cluster.json stay good. */
  async #freeUrl(cluster: string, url: string): Promise<string> {
    const wanted = Number(new URL(url).port);
    if (await isFree(wanted)) return url;
    const health = await healthAt(wanted).catch(() => "");
    // Servers that were started one by one hold no lock.
    if (health.includes(cluster)) throw this.#running();
    return `ws://${HOST}:${await getPort({ host: HOST })}`;
  }

  #running(): KeymootError {
    return new KeymootError("CONFLICT", `the cluster in ${this.#path} is running already`);
  }
}

/** Not by `fetch`: in Node 20, its first call never settles if the other side hangs up at once. */
async function healthAt(port: number): Promise<string> {
  const request = get({ host: HOST, port, path: "/health", agent: false, signal: AbortSignal.timeout(1000) });
  // The time may run out during the body too, where `text` reports it.
  const [response] = await once(
    request.on("error", () => {}),
    "response",
  );
  return text(response);
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().once("error", () => resolve(false));
    probe.listen(port, HOST, () => probe.close(() => resolve(true)));
  });
}

/** An identity that is there already, from a first start that was cut short, is kept. */
async function newIdentity(file: string): Promise<NewIdentity> {
  if (!existsSync(file)) await writeOutput(file, [(await generateIdentity()).secret], { secret: true });
  const secret = await readFile(file, "utf8");
  return { secret, publicPart: await publicPartOf(secret) };
}
