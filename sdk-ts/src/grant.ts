import type { CryptoKey, JWK, KeyObject } from "jose";
import type { Operation } from "../wasm/keymoot.js";
import { KeymootError } from "./errors.ts";
import { type Time, toMilliseconds } from "./records/selection.ts";

export const GRANT_TYPE = "keymoot-grant+jwt";

/** One thing that a grant allows, as far as the policy's rules for its issuer allow it too. */
export interface GrantScope {
  key: string;
  operations: (Operation | "audit" | "*")[];
  dataset?: string;
  labels?: Record<string, string>;
  domain?: string;
  left?: string[];
  right?: string[];
  recipients?: string[];
  /** Of Gladius ciphertexts. `"$self"` is the holder of the grant, as `ISSUER:SUBJECT`. */
  owners?: string[];
  from?: Time;
  to?: Time;
}

export interface GrantOptions {
  /** The cluster's id. Take it from your own copy of `cluster.json`, not from the client. */
  cluster: string;
  /** The issuer's name in the policy. */
  issuer: string;
  /** The issuer's private key: PKCS #8 PEM text, or a key that `jose` accepts. */
  privateKey: string | CryptoKey | KeyObject | JWK;
  /** The one that the policy pins. `"ES256"` by default. */
  algorithm?: string;
  /** Who the holder is to your app. Audit logs show `issuer:subject`. */
  subject: string;
  /** What `getGrant` was given. Only the holder of that key can use the grant. */
  sessionKey: string;
  allow: GrantScope[];
  /** 600 by default. */
  lifetimeSeconds?: number;
}

/** Issues a grant: a short-lived JWT with which one client session may do what `allow` lists. */
export async function issueGrant(options: GrantOptions): Promise<string> {
  for (const name of ["cluster", "issuer", "subject"] as const)
    if (typeof options?.[name] !== "string")
      throw new KeymootError("INVALID_INPUT", `${name} must be a string`);
  if (!/^[0-9a-f]+$/.test(options.cluster))
    throw new KeymootError("INVALID_INPUT", "cluster must be the `id` in cluster.json");
  if (!Array.isArray(options.allow))
    throw new KeymootError("INVALID_INPUT", "allow must be a list of scopes");
  const {
    cluster,
    issuer,
    privateKey,
    algorithm = "ES256",
    subject,
    sessionKey,
    lifetimeSeconds = 600,
  } = options;
  if (typeof sessionKey !== "string" || !/^[\w-]{43}$/.test(sessionKey)) {
    throw new KeymootError("INVALID_INPUT", "sessionKey must be the text that getGrant was given");
  }
  if (!Number.isSafeInteger(lifetimeSeconds) || lifetimeSeconds < 1)
    throw new KeymootError("INVALID_INPUT", "lifetimeSeconds must be a whole number above 0");
  const time = (value: Time | undefined, name: string): number | undefined =>
    value === undefined ? undefined : toMilliseconds(value, () => `a scope's \`${name}\``);
  const allow = options.allow.map((scope) => ({
    ...scope,
    from: time(scope.from, "from"),
    to: time(scope.to, "to"),
  }));
  const now = Math.floor(Date.now() / 1000);
  // Few programs issue grants, and jose would be half of every other's time to import the SDK.
  const [{ SignJWT }, { importPKCS8 }] = await Promise.all([
    import("jose/jwt/sign"),
    import("jose/key/import"),
  ]);
  const grant = new SignJWT({ allow, cnf: { jwk: { kty: "OKP", crv: "X25519", x: sessionKey } } })
    .setProtectedHeader({ alg: algorithm, typ: GRANT_TYPE })
    .setIssuer(issuer)
    .setSubject(subject)
    .setAudience(cluster)
    .setIssuedAt(now)
    .setExpirationTime(now + lifetimeSeconds);
  try {
    return await grant.sign(
      typeof privateKey === "string" ? await importPKCS8(privateKey, algorithm) : privateKey,
    );
  } catch (cause) {
    throw new KeymootError("INVALID_INPUT", `privateKey is not a private key for ${algorithm}`, { cause });
  }
}
