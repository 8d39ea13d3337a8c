import { KeymootError } from "@keymoot/sdk";
import { type Channel, wasm } from "@keymoot/sdk/internal";
import type { Principal } from "../policy/authorize.ts";
import { checkGrantTime, type Grant, verifyGrant } from "../policy/grant.ts";
import type { Policy } from "../policy/policy.ts";
import type { Services } from "./services.ts";

export interface Caller extends Principal {
  /** Its id, if the caller is another key server. */
  server?: number;
  administrator?: boolean;
  /** Of the session that the caller is on. */
  binding: Uint8Array;
}

/** Works out who is at the other end of one connection, afresh for every call. */
export class CallerId {
  readonly #services: Services;
  readonly #channelKey: string;
  readonly #binding: Uint8Array;
  readonly #server: number | undefined;
  readonly #administrator: boolean;
  #token?: string;
  /** The token as checked under one policy. */
  #checked?: { policy: Policy; grant: Promise<Grant> };

  constructor(services: Services, { peer: channelKey, binding }: Channel) {
    const isThem = ({ identity }: { identity: string }): boolean =>
      wasm.channelKeyOf(identity) === channelKey;
    this.#services = services;
    this.#channelKey = channelKey;
    this.#binding = binding;
    this.#server = services.cluster.servers.find(isThem)?.id;
    this.#administrator = services.cluster.administrators.members.some(isThem);
  }

  present(token: string | undefined): void {
    this.#token = token;
    this.#checked = undefined;
  }

  async identify(): Promise<Caller> {
    return { ...(await this.#principal()), binding: this.#binding };
  }

  async #principal(): Promise<Omit<Caller, "binding">> {
    // No rule can name this, so a server has no right to any key.
    if (this.#server !== undefined) return { name: `server ${this.#server}`, server: this.#server };
    const { policy } = this.#services.policies.current;
    if (this.#token === undefined) {
      const name = policy.nameOf(this.#channelKey);
      if (name === undefined) throw new KeymootError("DENIED", "the policy does not know this identity");
      return { name, administrator: this.#administrator };
    }
    if (this.#checked?.policy !== policy) {
      this.#checked = {
        policy,
        grant: verifyGrant(this.#token, policy, this.#services.cluster.id, this.#channelKey),
      };
    }
    const grant = await this.#checked.grant;
    checkGrantTime(grant, Date.now());
    return grant;
  }
}
