import { type ClusterInput, KeymootError } from "@keymoot/sdk";
import {
  Credentials,
  coreCount,
  Link,
  openCluster,
  type Remote,
  spawnThread,
  ThreadPool,
  talk,
  wasm,
} from "@keymoot/sdk/internal";
import Fastify, { LogController } from "fastify";
import type { StoreApi, StoreSetup } from "../store/worker.ts";
import { AuditLog } from "./audit-log.ts";
import type { Context } from "./context.ts";
import type { CryptoApi, CryptoSetup, ProtocolHost } from "./crypto-worker.ts";
import { addRoutes } from "./gateway.ts";
import { KeyShelf } from "./key-shelf.ts";
import { PolicyKeeper } from "./policy-keeper.ts";
import { PostOffice } from "./post-office.ts";

/** How long a starting server waits to hear of a policy that it missed. */
const CATCH_UP_MS = 1000;

export interface ServerOptions {
  cluster: ClusterInput;
  /** The text of the server's identity file. It also encrypts the shares, so keep it outside `folder`. */
  identity: string;
  /** Where the database is. */
  folder: string;
  /** By default, the host and port of the server's URL in the cluster description. */
  listen?: { host: string; port: number };
}

export interface RunningServer {
  id: number;
  /** Rejects if the server can no longer work. */
  failure: Promise<never>;
  close(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { core, ...shared } = await openCluster(options.cluster);
  const { cluster } = shared;
  const identity = wasm.Identity.parse(options.identity);
  const me = cluster.servers.find((server) => server.identity === identity.publicPart);
  if (!me) throw new KeymootError("INVALID_INPUT", "this identity is not one of the cluster's servers");

  const app = Fastify({
    logger: { stream: process.stderr, base: { server: me.id } },
    logController: new LogController({ disableRequestLogging: true }),
    forceCloseConnections: true,
  });
  const credentials = new Credentials(identity, cluster.id);
  const peers = cluster.servers
    .filter((server) => server !== me)
    .map((server) => new Link(core, credentials, server));

  const storeThread = spawnThread(new URL("./store-worker.js", import.meta.url));
  storeThread.post({
    ...shared,
    identity: options.identity,
    server: me.id,
    folder: options.folder,
  } satisfies StoreSetup);
  const store = talk<StoreApi>(storeThread, {});
  const failure = new Promise<never>((_, reject) => storeThread.onFailure(reject));
  failure.catch((error: Error) => store.$close(error));

  try {
    await store.open();
    const context: Context = {
      id: me.id,
      cluster,
      core,
      identity,
      store: store as Remote<StoreApi>,
      peers,
      log: app.log,
    };
    const audit = new AuditLog(context);
    const [keys, policies] = await Promise.all([KeyShelf.load(context), PolicyKeeper.load(context, audit)]);
    const post = new PostOffice(peers);
    const crypto = new ThreadPool<CryptoApi>({
      size: coreCount(),
      spawn: () => spawnThread(new URL("./crypto-worker.js", import.meta.url)),
      setup: { ...shared, identity: options.identity } satisfies CryptoSetup,
      parent: {
        send: (run, to, message) => post.send(run, to, message),
        receive: (run, from) => post.receive(run, from),
        persist: (key, share) => keys.saveShare(key, share),
      } satisfies ProtocolHost,
    });
    await addRoutes(app, { ...context, audit, keys, policies, post, crypto, generating: new Map() });

    // A server that was down during a revocation should not serve by the old policy when it returns.
    await Promise.all([policies.sync(CATCH_UP_MS), crypto.run((worker) => worker.warmUp())]);
    await app.listen(options.listen ?? addressOf(me.url));
    policies.keepInSync();

    const close = async (): Promise<void> => {
      policies.close();
      await app.close();
      for (const peer of peers) peer.close();
      crypto.close();
      await store.close();
      storeThread.terminate();
    };
    return { id: me.id, failure, close };
  } catch (error) {
    storeThread.terminate();
    throw error;
  }
}

function addressOf(url: string): { host: string; port: number } {
  const { protocol, hostname, port } = new URL(url);
  if (protocol !== "ws:")
    throw new KeymootError("INVALID_INPUT", `${url} is behind a proxy, so give the address to listen on`);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || 80) };
}
