// Where shares are used. They are decrypted inside the core, and never leave it.

import {
  Handles,
  parentThread,
  type Remote,
  serveThread,
  using,
  type WorkerSetup,
  wasm,
} from "@keymoot/sdk/internal";
import type { ProtocolHost } from "./post-office.ts";

/** How long a share stays decrypted, so that one which was deleted does not linger here. */
const UNLOCKED_MS = 10_000;

export interface CryptoSetup extends WorkerSetup {
  identity: string;
}

function createCrypto(setup: CryptoSetup, host: Remote<ProtocolHost>) {
  wasm.initSync({ module: setup.module });
  const core = new wasm.Core(setup.cluster);
  const identity = wasm.Identity.parse(setup.identity);
  const requests = new Handles<wasm.Request>();
  const shares = new Map<string, wasm.KeyShare>();

  const unlock = (id: string, storedShare: Uint8Array): wasm.KeyShare => {
    const share = core.unlockShare(identity, storedShare);
    shares.set(id, share);
    setTimeout(() => {
      shares.delete(id);
      share.free();
    }, UNLOCKED_MS).unref();
    return share;
  };

  const hostOf = (run: string): wasm.Host => ({
    send: (to, message) =>
      void Promise.allSettled([host.send(run, to, message).finally(() => message.fill(0))]),
    receive: (from) => host.receive(run, from),
    persist: (key, storedShare) => host.persist(key, storedShare),
  });

  return {
    /** Does nothing, but starts the thread before the first request has to. */
    warmUp(): void {},

    parse(
      bytes: Uint8Array,
      binding: Uint8Array,
      voucher: Uint8Array = new Uint8Array(),
    ): { handle: number; access: wasm.Access } {
      const request = new wasm.Request(bytes, binding, voucher);
      return { handle: requests.add(request), access: request.access() };
    },

    /** `id` names the share, which is decrypted when this thread needs it. */
    evaluate(handle: number, id: string, storedShare: Uint8Array): Uint8Array {
      return using(requests.take(handle), (request) =>
        request.evaluate(shares.get(id) ?? unlock(id, storedShare)),
      );
    },

    discard: (handle: number): void => requests.take(handle).free(),

    /** `cluster` is the description in force, which may be later than this thread's. */
    createKey(
      cluster: wasm.ClusterDescription,
      run: string,
      order: wasm.Order,
      dealing: Uint8Array,
    ): Promise<Uint8Array> {
      const certificate = using(new wasm.Core(cluster), (core) =>
        core.createKey(identity, order, dealing, hostOf(run)),
      );
      dealing.fill(0);
      return certificate;
    },

    refreshKey(
      cluster: wasm.ClusterDescription,
      run: string,
      order: wasm.Order,
      old: Uint8Array,
      storedShare: Uint8Array,
    ): Promise<Uint8Array> {
      return using(new wasm.Core(cluster), (core) =>
        core.refreshKey(identity, order, old, storedShare, hostOf(run)),
      );
    },
  };
}

export type CryptoApi = ReturnType<typeof createCrypto>;

serveThread(parentThread(), createCrypto);
