// Having the servers make shares: of a new key, of an imported one, or of an old one afresh.

import pLimit from "p-limit";
import type { Dealt, KeyInfo, KeyOrder, Kind, Mode, Order, RefreshOrder } from "../../wasm/keymoot.js";
import { toBinary } from "../bytes.ts";
import {
  type AesMode,
  type CircuitKeyOptions,
  dealState,
  isCircuitKind,
  parametersFor,
} from "../circuits/keys.ts";
import type { Client } from "../client.ts";
import { hasCode, KeymootError } from "../errors.ts";
import { keysIn } from "../keys.ts";
import { onAbort, unlessAborted } from "../net/abort.ts";
import { asFailure } from "../net/failures.ts";
import { deadlineFor, MAX_RUN_MS } from "../net/protocol.ts";
import { nextEpoch, relay, surveyHoldings } from "./holdings.ts";

/** Keys that are generated at once. A server keeps only so many unread messages from another. */
const MAX_GENERATIONS = 4;

export interface ApplyOptions {
  signal?: AbortSignal;
  /**
   * The secret key, for an order that imports one. An `oprf` or `elgamal` key is 32 bytes, little-endian, and
   * a `bls` key big-endian. An `aes`, `hmac` or `kmac` key is its bytes, and only the order's drafter can bring it.
   */
  secret?: Uint8Array;
}

export interface NewKeyOptions extends ApplyOptions, CircuitKeyOptions {
  /**
   * For an OPRF key: which of RFC 9497's modes its outputs follow. `"oprf"`, mode 0, by default.
   * For an AES key: what it is for. `"cmac"` by default.
   */
  mode?: Mode | AesMode;
  /** For a `gladius`, `aes` or `kmac` key: which variant of its kind. */
  parameters?: string;
}

export class ShareMaker {
  readonly #client: Client;
  readonly #generations = pLimit(MAX_GENERATIONS);

  constructor(client: Client) {
    this.#client = client;
  }

  async draftKey(name: string, kind: Kind, options: NewKeyOptions): Promise<Order> {
    const { signal, mode, secret } = options;
    if (mode !== undefined && kind !== "oprf" && kind !== "aes")
      throw new KeymootError("INVALID_INPUT", "only an OPRF key or an AES key has a mode");
    checkSecret(secret);
    const parameters = await parametersFor(kind, options);
    const key: KeyOrder = { name, kind, version: 1, epoch: 1, parameters };
    if (kind === "oprf") key.mode = mode as Mode | undefined;
    // What is wrong with the order or the key shows before any server is asked.
    this.#client.core.draftOrder({ createKey: key });
    if (secret) wiping(await this.#split(key, secret));
    const reports = [...(await surveyHoldings(this.#client, name, "all", signal)).values()];
    const existing = keysIn(reports).at(-1);
    if (existing) {
      // An earlier run may have stopped before every server heard that it had succeeded.
      await relay(this.#client, existing.certificate, signal);
      throw new KeymootError("CONFLICT", `a key named ${name} exists already`);
    }
    key.epoch = nextEpoch(this.#client, reports);
    if (secret) key.imported = wiping(await this.#split(key, secret)).publicKey;
    return this.#client.core.draftOrder({ createKey: key });
  }

  /** Carries out a signed order to make or refresh a key. */
  async make(order: Order, { signal, secret }: ApplyOptions): Promise<KeyInfo> {
    const dealt = await this.#deal(order, secret);
    const generation = this.#generations(async () => {
      // A server that is down would leave the others waiting for it.
      await this.#requireAll(signal);
      return this.#generate(order, dealt, signal).catch(async (error: unknown) => {
        // The first server to report a failure is often not the one that caused it.
        if (hasCode(error, "UNAVAILABLE")) await this.#requireAll(signal);
        throw error;
      });
    });
    return unlessAborted(
      generation.finally(() => dealt && wiping(dealt)),
      signal,
    );
  }

  async #requireAll(signal?: AbortSignal): Promise<void> {
    await this.#client.quorum.hearFrom("all", (link) => link.call("status", {}, { signal }), signal);
  }

  async #generate(order: Order, dealt: Dealt | undefined, signal?: AbortSignal): Promise<KeyInfo> {
    const { quorum, keys } = this.#client;
    signal?.throwIfAborted();
    const old =
      "refreshKey" in order.action ? await this.#startOf(order.action.refreshKey, signal) : undefined;
    const done = new AbortController();
    const stopListening = onAbort(signal, () => done.abort(signal?.reason));
    const run = quorum.links.map(async (link, i) => {
      try {
        const options = { signal: done.signal, timeoutMs: MAX_RUN_MS + deadlineFor(0) };
        const { certificate } = await (old
          ? link.call("refreshKey", { order, certificate: old }, options)
          : link.call("createKey", { order, dealing: dealt?.dealings[i] }, options));
        return keys.verify([certificate]);
      } catch (error) {
        const { code, message } = asFailure(error);
        throw new KeymootError(
          code,
          `${old ? "the refresh" : "key generation"} failed at server ${link.id}: ${message}`,
          {
            servers: [link.id],
          },
        );
      }
    });
    const over = (): void => {
      stopListening();
      done.abort();
    };
    const made = (await Promise.all(run).finally(over)).flat();
    const [first] = made;
    if (!first || made.some(({ info }) => info.fingerprint !== first.info.fingerprint)) {
      throw new KeymootError("PEER_MISBEHAVED", "the servers report different keys for one order");
    }
    keys.learn(first);
    return first.info;
  }

  /** The certificate of the epoch that a refresh starts from. */
  async #startOf({ name, fingerprint, from }: RefreshOrder, signal?: AbortSignal): Promise<Uint8Array> {
    const reports = await surveyHoldings(this.#client, name, "all", signal);
    const key = [...reports.values()]
      .flatMap(({ keys }) => keys)
      .find(({ info }) => info.fingerprint === fingerprint && info.epoch === from);
    if (!key)
      throw new KeymootError("CONFLICT", `key ${name} has been refreshed since this order was drafted`);
    return key.certificate;
  }

  /** Splits the key that an order imports, if it imports one. */
  async #deal({ action }: Order, secret: Uint8Array | undefined): Promise<Dealt | undefined> {
    const key = "createKey" in action ? action.createKey : undefined;
    checkSecret(secret);
    if (!key?.imported && !secret) return undefined;
    const dealt = key && secret && (await this.#split(key, secret));
    if (dealt && dealt.publicKey === key.imported) return dealt;
    if (dealt) wiping(dealt);
    if (!secret) throw new KeymootError("INVALID_INPUT", "the order imports a key, so give that key too");
    const orElse = key?.imported && isCircuitKind(key.kind) ? ", or another identity drafted it" : "";
    throw new KeymootError("INVALID_INPUT", `the order does not import this key${orElse}`);
  }

  async #split(key: KeyOrder, secret: Uint8Array): Promise<Dealt> {
    const client = this.#client;
    return isCircuitKind(key.kind) ? dealState(client, key, secret) : client.core.dealKey(key, secret);
  }
}

function wiping(dealt: Dealt): Dealt {
  for (const dealing of dealt.dealings) dealing.fill(0);
  return dealt;
}

/** The bindings would read text as so many small numbers, and import a key that anyone could guess. */
function checkSecret(secret: unknown): void {
  if (secret !== undefined) toBinary(secret, () => "the key to import");
}
