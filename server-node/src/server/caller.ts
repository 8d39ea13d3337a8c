import { type ClusterDescription, KeymootError } from "@keymoot/sdk";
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
  readonly #administrator: boolean;
  /** Which server the caller is, if any, under one description. */
  #seat?: { cluster: ClusterDescription; server?: number };
  #token?: string;
  /** The token as checked under one policy. */
  #checked?: { policy: Policy; grant: Promise<Grant> };

  constructor(services: Services, { peer: channelKey, binding }: Channel) {
    this.#services = services;
    this.#channelKey = channelKey;
    this.#binding = binding;
    this.#administrator = services.cluster.administrators.members.some(this.#isThem);
  }

  present(token: string | undefined): void {
    this.#token = token;
    this.#checked = undefined;
  }

  async identify(): Promise<Caller> {
    return { ...(await this.#principal()), binding: this.#binding };
  }

  readonly #isThem = ({ identity }: { identity: string }): boolean =>
    wasm.channelKeyOf(identity) === this.#channelKey;

  async #principal(): Promise<Omit<Caller, "binding">> {
    const { cluster, policies } = this.#services;
    if (this.#seat?.cluster !== cluster)
      this.#seat = { cluster, server: cluster.servers.find(this.#isThem)?.id };
    const { server } = this.#seat;
    // No rule can name this, so a server has no right to any key.
    if (server !== undefined) return { name: `server ${server}`, server };
    const { policy, number } = policies.current;
    if (number === 0 && cluster.former && !this.#administrator)
      throw new KeymootError("UNAVAILABLE", "it has just joined the cluster, and has no policy yet");
    if (this.#token === undefined) {
      const name = policy.nameOf(this.#channelKey);
      if (name === undefined) throw new KeymootError("DENIED", "the policy does not know this identity");
      return { name, administrator: this.#administrator };
    }
    if (this.#checked?.policy !== policy) {
      this.#checked = {
        policy,
        grant: verifyGrant(this.#token, policy, cluster.id, this.#channelKey),
      };
    }
    const grant = await this.#checked.grant;
    checkGrantTime(grant, Date.now());
    return grant;
  }
}
