// The client's heavy work. The same functions run on the caller's thread and on workers.

import type {
  ClusterDescription,
  Core,
  Exchange,
  Records,
  SealedBatch,
  Verdict,
} from "../../wasm/keymoot.js";
import { completeKeys, openWithIdentityKey } from "../../wasm/keymoot.js";
import { own, release } from "./buffers.ts";
import { Handles } from "./handles.ts";

/** The methods of `Core` that start an exchange with the servers. */
export type Protocol = {
  [M in keyof Core]: Core[M] extends (...args: never[]) => Exchange ? M : never;
}[keyof Core];

interface FileSteps {
  sealBatch: SealedBatch;
  signManifest: Uint8Array;
  openNodes: Uint8Array[];
}

/** What an exchange finishes as. A protocol on lists says so itself, as a `ListProtocol`. */
export type Outcome<P extends Protocol> = P extends keyof FileSteps ? FileSteps[P] : unknown;

export interface Tasks {
  begin(
    protocol: Protocol,
    args: unknown[],
    certificate: Uint8Array,
  ): { handle: number; request: Uint8Array; vouches: boolean };
  voucher(handle: number, binding: Uint8Array): Uint8Array | undefined;
  offer(handle: number, server: number, answer: Uint8Array): Verdict;
  finish(handle: number): unknown;
  abandon(handle: number): void;
  completeKeys: typeof completeKeys;
  openWithIdentityKey: typeof openWithIdentityKey;
  extractRows: Core["extractRows"];
  decryptBatch(head: Uint8Array, ticket: Uint8Array, bytes: Uint8Array): Records;
  verifyBatch(head: Uint8Array, entry: Uint8Array, bytes: Uint8Array): void;
  locate: Core["locate"];
  salvageBatch: Core["salvageBatch"];
  locateSalvaged: Core["locateSalvaged"];
}

export interface WorkerSetup {
  module: WebAssembly.Module;
  cluster: ClusterDescription;
}

export function createTasks(core: Core): Tasks {
  const exchanges = new Handles<Exchange>();
  return {
    begin(protocol, args, certificate) {
      core.useEpoch(certificate);
      const exchange: Exchange = Reflect.apply(core[protocol], core, args);
      args.forEach(release);
      return { handle: exchanges.add(exchange), request: exchange.request, vouches: exchange.vouches };
    },
    voucher: (handle, binding) => exchanges.get(handle).voucher(binding),
    offer: (handle, server, answer) => exchanges.get(handle).offer(server, answer),
    finish(handle) {
      const outcome = exchanges.take(handle).finish() as { bytes?: unknown } | undefined;
      if (outcome?.bytes instanceof Uint8Array) own(outcome.bytes);
      return outcome;
    },
    abandon: (handle) => exchanges.take(handle).free(),
    decryptBatch(head, ticket, bytes) {
      const records = core.decryptBatch(head, ticket, bytes);
      release(bytes);
      own(records.data);
      return records;
    },
    verifyBatch(head, entry, bytes) {
      core.verifyBatch(head, entry, bytes);
      release(bytes);
    },
    completeKeys,
    openWithIdentityKey,
    extractRows: (...args) => core.extractRows(...args),
    locate: (...args) => core.locate(...args),
    salvageBatch(head, bytes) {
      const entry = core.salvageBatch(head, bytes);
      release(bytes);
      return entry;
    },
    locateSalvaged: (...args) => core.locateSalvaged(...args),
  };
}
