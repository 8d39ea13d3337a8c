import { setTimeout as sleep } from "node:timers/promises";
import type { Server as TlsServer } from "node:tls";
import { KeymootError } from "@keymoot/sdk";
import {
  coreCount,
  openCluster,
  type Remote,
  spawnThread,
  ThreadPool,
  talk,
  wasm,
} from "@keymoot/sdk/internal";
import { Hall } from "../joint/hall.ts";
import type { StoreApi, StoreSetup } from "../store/worker.ts";
import { AuditLog } from "./audit-log.ts";
import { changeHooks } from "./cluster-change.ts";
import { ClusterKeeper } from "./cluster-keeper.ts";
import type { Context } from "./context.ts";
import type { CryptoApi, CryptoSetup } from "./crypto-worker.ts";
import { addRoutes, createApp } from "./gateway.ts";
import { KeyShelf } from "./key-shelf.ts";
import { addressOf, type ServerOptions, type Tls } from "./options.ts";
import { PolicyKeeper } from "./policy-keeper.ts";
import { PostOffice, type ProtocolHost } from "./post-office.ts";
import type { Services } from "./services.ts";
import { SharedMail } from "./shared-mail.ts";
import { Traffic } from "./traffic.ts";
import { within } from "./within.ts";

/** How long a starting server waits to hear of a policy or a description that it missed. */
const CATCH_UP_MS = 1000;
const SYNC_EVERY_MS = 10_000;
const PATIENCE_MS = 30_000;
/** How long a stopping server waits for its store, which may be hung. */
const STORE_CLOSE_MS = 2000;

export interface RunningServer {
  id: number;
  /** Rejects if the server can no longer work. */
  failure: Promise<never>;
  /** Gives new connections the certificate that `read` returns. If that fails, the old one stays. */
  renewTls(read: () => Tls): void;
  /** Finishes the calls in progress, and stops. */
  close(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { core, ...shared } = await openCluster(options.cluster);
  const { cluster } = shared;
  const identity = wasm.Identity.parse(options.identity);
  const me = cluster.servers.find((server) => server.identity === identity.publicPart);
  if (!me) throw new KeymootError("INVALID_INPUT", "this identity is not one of the cluster's servers");

  const address = options.listen ?? addressOf(me.url, options.tls !== undefined);

  const app = createApp(me.id, options);
  const metrics = options.metrics && new (await import("./metrics.ts")).Metrics();

  const storeThread = spawnThread(new URL("./store-worker.js", import.meta.url));
  storeThread.post({
    ...shared,
    identity: options.identity,
    server: me.id,
    place: "postgres" in options ? { postgres: options.postgres } : { folder: options.folder },
  } satisfies StoreSetup);
  const store = talk<StoreApi>(storeThread, {});
  const failure = new Promise<never>((_, reject) => storeThread.onFailure(reject));
  failure.catch((error: Error) => store.$close(error));

  // Last in, first out.
  const cleanups: (() => unknown)[] = [
    () => storeThread.terminate(),
    () => within(STORE_CLOSE_MS, Promise.allSettled([store.close()])),
  ];
  const cleanUp = async (): Promise<void> => {
    while (cleanups.length > 0) await cleanups.pop()?.();
  };

  try {
    await store.open();
    const context: Context = {
      id: me.id,
      cluster,
      core,
      identity,
      store: store as Remote<StoreApi>,
      replicated: "postgres" in options,
      peers: [],
      log: app.log,
    };
    const audit = new AuditLog(context);
    const clusters = await ClusterKeeper.load(context, audit);
    cleanups.push(() => clusters.close());
    const [keys, policies] = await Promise.all([KeyShelf.load(context), PolicyKeeper.load(context, audit)]);
    const mail = context.replicated ? new SharedMail(context) : undefined;
    cleanups.push(() => mail?.close());
    const post = new PostOffice(context, mail);
    const host: ProtocolHost = {
      send: (run, to, message) => post.send(run, to, message),
      receive: (run, from) => post.receive(run, from),
      persist: (key, share) => keys.saveShare(key, share),
    };
    const hall = new Hall(context, { identity: options.identity, keys, audit, host, metrics });
    const crypto = new ThreadPool<CryptoApi>({
      size: coreCount(),
      spawn: () => spawnThread(new URL("./crypto-worker.js", import.meta.url)),
      setup: { ...shared, identity: options.identity } satisfies CryptoSetup,
      parent: host,
    });
    cleanups.push(
      () => crypto.close(),
      () => hall.close(),
      () => metrics?.close(),
      () => app.close(),
    );
    const [traffic, stopping] = [new Traffic(), new AbortController()];
    // The same object, so that it follows a change of the cluster.
    const services: Services = Object.assign(context, {
      audit,
      clusters,
      keys,
      policies,
      post,
      crypto,
      hall,
      traffic,
      metrics,
      generating: new Map(),
    });
    clusters.hooks = changeHooks(services);
    await addRoutes(app, services, stopping.signal);

    // A server that was down during a revocation should not serve by the old policy when it returns.
    const sync = (timeoutMs?: number) => Promise.all([policies.sync(timeoutMs), clusters.sync(timeoutMs)]);
    await Promise.all([sync(CATCH_UP_MS), crypto.run((worker) => worker.warmUp())]);
    if (options.metrics) await metrics?.listen(services, options.metrics);
    await app.listen(address);
    const syncing = setInterval(() => void sync(), SYNC_EVERY_MS);
    cleanups.push(() => clearInterval(syncing));

    const close = async (): Promise<void> => {
      const { noticeMs = 0, patienceMs = PATIENCE_MS } = options.shutdown ?? {};
      stopping.abort();
      await sleep(noticeMs);
      app.log.info({ calls: traffic.calls }, "stopping");
      await traffic.drain(patienceMs);
      app.log.info({ unfinished: traffic.calls }, "stopped");
      await cleanUp();
    };
    const renewTls = (read: () => Tls): void => {
      try {
        (app.server as unknown as TlsServer).setSecureContext(read());
        app.log.info("certificate reloaded");
      } catch (error) {
        app.log.error(error, "the certificate was not reloaded");
      }
    };
    return { id: me.id, failure, renewTls, close };
  } catch (error) {
    await cleanUp();
    throw error;
  }
}
