import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type ClusterDescription, connect, KeymootError } from "@keymoot/sdk";
import { DevFolder } from "./folder.ts";

const FIRST_POLICY = `version: 1

# Pages that may connect from a browser.
origins:
  - http://localhost:*
  - http://127.0.0.1:*

rules:
  - principal: admin
    key: "*"
    operations: ["*"]
`;

export interface DevOptions {
  dir: string;
  /** 3 by default, or what `dir` holds. */
  servers?: number;
  /** 2 by default, or what `dir` holds. */
  threshold?: number;
  /** Where each server, by id from 1, serves `/metrics`: HOST:PORT. */
  metrics?: string[];
  /** Hears of a server that ends by itself. It is not started again. */
  onExit?: (id: number, logFile: string) => void;
}

export interface DevCluster {
  cluster: ClusterDescription;
  /** The text of the identity that may do everything. */
  admin: string;
  servers: { id: number; url: string; pid: number | undefined }[];
  /** Resolves once every server's first process has ended. */
  ended: Promise<unknown>;
  /** Ends one server's process, or starts it again, to try out an outage. */
  setRunning(id: number, running: boolean): Promise<void>;
  stop(): Promise<void>;
}

/**
 * Runs a cluster on loopback, one process for each server, with the records key `default`. All its
 * secrets are in one folder, so it protects nothing: it is for development and tests.
 */
export async function startDevCluster(options: DevOptions): Promise<DevCluster> {
  const folder = new DevFolder(options.dir);
  const processes: ServerProcess[] = [];
  const unlock = folder.lock();
  let stopping = false;
  const stop = async (): Promise<void> => {
    stopping = true;
    await Promise.all(processes.map(({ child }) => terminate(child)));
    unlock();
  };

  try {
    const cluster = await folder.prepare(options);
    const admin = readFileSync(folder.adminFile, "utf8");
    for (const server of cluster.servers) processes.push(launch(folder, server, options));
    await Promise.all(processes.map(({ ready }) => ready));
    await furnish(cluster, admin);
    const exits = processes.map(({ id, exited, logFile }) =>
      exited.then(() => stopping || options.onExit?.(id, logFile)),
    );
    const servers = processes.map(({ id, url, child }) => ({ id, url, pid: child.pid }));
    const setRunning = async (id: number, running: boolean): Promise<void> => {
      const server = processes.find((server) => server.id === id);
      if (!server) throw new KeymootError("INVALID_INPUT", `the cluster has no server ${id}`);
      if (!running) return terminate(server.child);
      if (hasEnded(server.child)) Object.assign(server, launch(folder, server, options));
      await server.ready;
    };
    return { cluster, admin, servers, ended: Promise.all(exits), setRunning, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Gives a cluster its first policy and the key `default`, if it lacks them. */
async function furnish(cluster: ClusterDescription, admin: string): Promise<void> {
  const kms = await connect({ cluster, identity: admin, threads: 0 });
  try {
    if (!(await kms.admin.policy()))
      await kms.admin.apply(kms.admin.sign(kms.admin.draftPolicy(FIRST_POLICY, 0)));
    if (!(await kms.keys()).some(({ name }) => name === "default"))
      await kms.admin.createKey("default", "records");
  } finally {
    kms.close();
  }
}

interface ServerProcess {
  id: number;
  url: string;
  child: ChildProcess;
  logFile: string;
  ready: Promise<unknown>;
  exited: Promise<unknown>;
}

function launch(
  folder: DevFolder,
  { id, url }: { id: number; url: string },
  options: DevOptions,
): ServerProcess {
  const metrics = options.metrics?.[id - 1];
  const dir = folder.serverFolder(id);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const logFile = join(dir, "server.log");
  const log = openSync(logFile, "a", 0o600);
  const args = [
    "server",
    "start",
    "--cluster",
    folder.clusterFile,
    "--identity",
    folder.serverIdentityFile(id),
    "--dir",
    dir,
    ...(metrics ? ["--metrics", metrics] : []),
  ];
  const child = fork(new URL("./cli.js", import.meta.url), args, {
    stdio: ["ignore", log, log, "ipc"],
    execArgv: [],
  });
  closeSync(log);
  const ready = new Promise((resolve, reject) => {
    child.once("message", resolve).once("error", reject);
    child.once("exit", () => {
      const lastLine = readFileSync(logFile, "utf8").trimEnd().split("\n").at(-1);
      reject(new KeymootError("UNAVAILABLE", `server ${id} did not start; ${logFile} ends: ${lastLine}`));
    });
  });
  const exited = new Promise((resolve) => child.once("exit", resolve));
  return { id, url, child, logFile, ready, exited };
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

async function terminate(child: ChildProcess): Promise<void> {
  if (hasEnded(child)) return;
  const force = setTimeout(() => child.kill("SIGKILL"), 3000);
  child.kill();
  await once(child, "exit");
  clearTimeout(force);
}
