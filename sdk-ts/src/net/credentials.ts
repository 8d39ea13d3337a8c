import { channelKeyOf, type Identity } from "../../wasm/keymoot.js";
import { KeymootError, messageOf } from "../errors.ts";
import { unlessAborted } from "./abort.ts";

/** Under a call's own deadline, at which the servers would be blamed. */
const GRANT_MS = 9000;
const JWT = /^[\w-]+\.[\w-]+\.[\w-]+$/;

/** Fetches a grant for `sessionKey`, as a rule from the app's own backend, which calls `issueGrant`. */
export type GetGrant = (request: { sessionKey: string; cluster: string }) => Promise<string> | string;

/** Who a client is to the servers: an identity, and the grant for it if the policy does not name it. */
export class Credentials {
  readonly identity: Identity;
  readonly #cluster: string;
  readonly #getGrant?: GetGrant;
  #grant?: Promise<string | undefined>;

  constructor(identity: Identity, cluster: string, getGrant?: GetGrant) {
    this.identity = identity;
    this.#cluster = cluster;
    this.#getGrant = getGrant;
  }

  /** The current grant. It is the same promise until it is discarded, or fails. */
  grant(): Promise<string | undefined> {
    this.#grant ??= this.#fetch().catch((cause: unknown) => {
      this.#grant = undefined;
      throw new KeymootError("GRANT_UNAVAILABLE", `getGrant failed: ${messageOf(cause)}`, { cause });
    });
    return this.#grant;
  }

  /** However many servers report one grant expired, only one new one is fetched. */
  discard(expired: Promise<string | undefined>): void {
    if (this.#grant === expired) this.#grant = undefined;
  }

  async #fetch(): Promise<string | undefined> {
    if (!this.#getGrant) return undefined;
    const request = { sessionKey: channelKeyOf(this.identity.publicPart), cluster: this.#cluster };
    const grant = await unlessAborted(
      Promise.resolve(this.#getGrant(request)),
      AbortSignal.timeout(GRANT_MS),
    );
    // A backend's error page is an outage, and the servers would call it a denial.
    if (typeof grant === "string" && JWT.test(grant.trim())) return grant.trim();
    throw new TypeError("it must give the text that issueGrant made");
  }
}
