import type { KeyObject } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { KeymootError } from "@keymoot/sdk";
import { CompactEncrypt, compactDecrypt } from "jose";
import type { Context } from "./context.ts";
import { derivedKey } from "./derived-key.ts";

const POLL_MS = 20;
/** Longer than a protocol waits for a silent server. One that waits for a busy server may outlast its mail. */
const KEEP_MS = 60_000;
/** From one sender, for all replicas together. */
const MAX_UNREAD = 128;
const JWE = { alg: "dir", enc: "A256GCM" };

/**
 * Passes a peer's message from the replica that it reached to the one that runs its protocol, through
 * the store. Messages hold pieces of shares, so they are encrypted, and bound to their sender and slot.
 */
export class SharedMail {
  readonly #store: Context["store"];
  readonly #key: KeyObject;
  readonly #sweeper: NodeJS.Timeout;

  constructor({ store, identity }: Pick<Context, "store" | "identity">) {
    this.#store = store;
    this.#key = derivedKey(identity, "mail/v1");
    this.#sweeper = setInterval(() => store.discardMail(Date.now() - KEEP_MS).catch(() => {}), KEEP_MS);
  }

  async leave(sender: number, slot: string, message: Uint8Array): Promise<void> {
    const header = { ...JWE, version: 1, sender, slot };
    const sealed = await new CompactEncrypt(message).setProtectedHeader(header).encrypt(this.#key);
    message.fill(0);
    await this.#store.leaveMail({ sender, slot, time: Date.now(), sealed }, MAX_UNREAD);
  }

  /** Waits for a message, or until `signal` fires. */
  async collect(sender: number, slot: string, signal: AbortSignal): Promise<Uint8Array | undefined> {
    for (; !signal.aborted; await sleep(POLL_MS)) {
      const sealed = await this.#store.collectMail(sender, slot);
      if (sealed === undefined) continue;
      const { plaintext, protectedHeader } = await compactDecrypt(sealed, this.#key, {
        keyManagementAlgorithms: [JWE.alg],
        contentEncryptionAlgorithms: [JWE.enc],
      });
      if (protectedHeader.sender === sender && protectedHeader.slot === slot) return plaintext;
      throw new KeymootError("UNAVAILABLE", "a message in its store was moved from another slot");
    }
    return undefined;
  }

  close(): void {
    clearInterval(this.#sweeper);
  }
}
