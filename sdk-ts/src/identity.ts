import { Identity } from "../wasm/keymoot.js";
import { loadCore, using } from "./core.ts";
import { KeymootError } from "./errors.ts";

export interface NewIdentity {
  /** The text of an identity file. Keep it secret, and pass it to `connect` as `identity`. */
  secret: string;
  /** What a policy names. */
  publicPart: string;
}

export async function generateIdentity(): Promise<NewIdentity> {
  await loadCore();
  return using(Identity.generate(), (identity) => ({
    secret: identity.toFile(),
    publicPart: identity.publicPart,
  }));
}

export async function publicPartOf(secret: string): Promise<string> {
  if (typeof secret !== "string")
    throw new KeymootError("INVALID_INPUT", "give the text of an identity file");
  await loadCore();
  return using(Identity.parse(secret), (identity) => identity.publicPart);
}
