import { channelKeyOf, type Identity } from "../../wasm/keymoot.js";
import { KeymootError, messageOf } from "../errors.ts";

/** Fetches a grant for `sessionKey`, as a rule from the app's own backend, which calls `issueGrant`. */
export type GetGrant = (request: { sessionKey: string; cluster: string }) => Promise<string> | string;

/** Who a client is to the servers: an identity, and the grant for it if the policy does not name it. */
export class Credentials {
  readonly identity: Identity;
  readonly #fetch: () => Promise<string | undefined>;
  #grant?: Promise<string | undefined>;

  constructor(identity: Identity, cluster: string, getGrant?: GetGrant) {
    this.identity = identity;
    this.#fetch = async () => {
      if (!getGrant) return undefined;
      try {
        const grant = await getGrant({ sessionKey: channelKeyOf(identity.publicPart), cluster });
        if (typeof grant !== "string") throw new TypeError("it must return a string");
        return grant;
      } catch (cause) {
        this.#grant = undefined;
        throw new KeymootError("GRANT_UNAVAILABLE", `getGrant failed: ${messageOf(cause)}`, { cause });
      }
    };
  }

  /** The current grant. It is the same promise until it is discarded. */
  grant(): Promise<string | undefined> {
    this.#grant ??= this.#fetch();
    return this.#grant;
  }

  /** However many servers report one grant expired, only one new one is fetched. */
  discard(expired: Promise<string | undefined>): void {
    if (this.#grant === expired) this.#grant = undefined;
  }
}
