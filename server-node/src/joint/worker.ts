// Where the shares of joint keys are used. They are decrypted inside the module, and never leave it.

import { readFileSync } from "node:fs";
import {
  Handles,
  jointWasm,
  own,
  parentThread,
  type Remote,
  serveThread,
  type wasm,
} from "@keymoot/sdk/internal";
import type { ProtocolHost } from "../server/post-office.ts";
import { Inbox } from "./inbox.ts";

export interface JointSetup {
  cluster: wasm.ClusterDescription;
  identity: string;
}

export type Job = "create" | "refresh" | "open" | "fill" | "serve";

/** What one job sent from this server. A round ends each time that it waits after sending. */
export interface Cost {
  rounds: number;
  bytes: number;
}

/** What the thread needs from the main one. A `run` is a sitting's id, or an order's digest. */
export interface JointParent extends ProtocolHost {
  deliver(run: string, to: number, piece: Uint8Array): void;
  beginTrial(run: string, peer: number): Promise<void>;
  endTrial(run: string, peer: number, passed: boolean): Promise<void>;
  spent(job: Job, cost: Cost): void;
}

function createJoint({ cluster, identity }: JointSetup, parent: Remote<JointParent>) {
  jointWasm.initSync({ module: readFileSync(new URL("./joint.wasm", import.meta.url)) });
  const server = new jointWasm.Server(cluster, identity);
  const requests = new Handles<jointWasm.Request>();
  const sittings = new Map<string, { inbox: Inbox; line: Line; sitting?: jointWasm.Sitting }>();

  /** A host for one run, and a way to report what a job on it cost. */
  const lineOf = (run: string, wire: Pick<jointWasm.Host, "send" | "receive">) => {
    let [cost, sent] = [{ rounds: 0, bytes: 0 }, false];
    const host: jointWasm.JointHost = {
      send(to, piece) {
        cost.bytes += piece.length;
        sent = true;
        wire.send(to, own(piece));
      },
      receive(from) {
        if (sent) cost.rounds++;
        sent = false;
        return wire.receive(from);
      },
      persist: (key, storedShare) => parent.persist(key, storedShare),
      beginTrial: (peer) => parent.beginTrial(run, peer),
      endTrial: (peer, passed) => parent.endTrial(run, peer, passed),
    };
    const metered = <T>(job: Job, work: Promise<T>): Promise<T> =>
      work.finally(() => {
        void parent.spent(job, cost);
        cost = { rounds: 0, bytes: 0 };
      });
    return { host, metered };
  };
  type Line = ReturnType<typeof lineOf>;

  const byPost = (run: string): Line =>
    lineOf(run, {
      send: (to, piece) => void Promise.allSettled([parent.send(run, to, piece)]),
      receive: (from) => parent.receive(run, from),
    });

  /** An order runs under the description in force, which may be later than this thread's. */
  const under = <T>(
    cluster: wasm.ClusterDescription,
    run: (server: jointWasm.Server) => Promise<T>,
  ): Promise<T> => {
    const current = new jointWasm.Server(cluster, identity);
    return run(current).finally(() => current.free());
  };

  const seated = (id: string): Line & { sitting: jointWasm.Sitting } => {
    const { line, sitting } = sittings.get(id) ?? {};
    if (!line || !sitting) throw new Error("the sitting is over");
    return { ...line, sitting };
  };

  return {
    parse(bytes: Uint8Array, secret: Uint8Array): { handle: number; access: wasm.Access } {
      try {
        const request = new jointWasm.Request(bytes, secret);
        return { handle: requests.add(request), access: request.access() };
      } finally {
        secret.fill(0);
      }
    },
    /** Does nothing to a request that was served. */
    discard: (handle: number): void => requests.remove(handle)?.free(),

    /** This and `fill` say whether the pool has room. */
    async sit(id: string, storedShare: Uint8Array, members: number[]): Promise<boolean> {
      const inbox = new Inbox();
      const line = lineOf(id, {
        send: (to, piece) => void parent.deliver(id, to, piece),
        receive: (from) => inbox.take(from),
      });
      sittings.set(id, { inbox, line });
      const sitting = await line.metered(
        "open",
        server.sit(storedShare, Uint16Array.from(members), line.host),
      );
      sittings.set(id, { inbox, line, sitting });
      return sitting.isHungry;
    },
    async fill(id: string): Promise<boolean> {
      const { sitting, metered } = seated(id);
      await metered("fill", sitting.fill());
      return sitting.isHungry;
    },
    async serve(id: string, handle: number): Promise<{ answer: Uint8Array; hungry: boolean }> {
      const { sitting, metered } = seated(id);
      const answer = await metered("serve", sitting.serve(requests.take(handle)));
      return { answer: own(answer), hungry: sitting.isHungry };
    },
    deliver: (id: string, from: number, piece: Uint8Array): void => sittings.get(id)?.inbox.put(from, piece),
    /** Fails the job in progress. */
    interrupt: (id: string, why: string): void => sittings.get(id)?.inbox.close(why),
    /** Comes after the last job has ended. */
    adjourn(id: string): void {
      sittings.get(id)?.sitting?.free();
      sittings.delete(id);
    },

    createKey(
      cluster: wasm.ClusterDescription,
      run: string,
      order: wasm.Order,
      dealing: Uint8Array,
    ): Promise<Uint8Array> {
      const { host, metered } = byPost(run);
      const making = under(cluster, (server) => server.createKey(order, dealing, host));
      return metered("create", making).finally(() => dealing.fill(0));
    },
    refreshKey(
      cluster: wasm.ClusterDescription,
      run: string,
      order: wasm.Order,
      old: Uint8Array,
      storedShare: Uint8Array,
    ): Promise<Uint8Array> {
      const { host, metered } = byPost(run);
      return metered(
        "refresh",
        under(cluster, (server) => server.refreshKey(order, old, storedShare, host)),
      );
    },
    attachment: (storedShare: Uint8Array): Uint8Array => own(server.attachment(storedShare)),
  };
}

export type JointApi = ReturnType<typeof createJoint>;

serveThread(parentThread(), createJoint);
