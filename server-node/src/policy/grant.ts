import { KeymootError } from "@keymoot/sdk";
import { formatTime, GRANT_TYPE, messageOf, printable, time } from "@keymoot/sdk/internal";
import { compactVerify, decodeJwt } from "jose";
import * as v from "valibot";
import { formatDuration } from "../duration.ts";
import type { Principal } from "./authorize.ts";
import type { Policy } from "./policy.ts";
import { named, RIGHTS } from "./schema.ts";

/** How far an issuer's clock may be from a server's. */
const SKEW_MS = 60_000;

const seconds = v.pipe(
  v.number(),
  v.transform((s) => Math.round(s * 1000)),
  time,
);

const CLAIMS = v.object({
  iss: v.string(),
  sub: v.pipe(
    v.string(),
    v.nonEmpty(),
    v.maxBytes(190),
    v.check((subject) => subject === printable(subject) && subject.isWellFormed()),
  ),
  aud: v.string(),
  iat: seconds,
  nbf: v.optional(seconds),
  exp: seconds,
  cnf: v.object({ jwk: v.object({ crv: v.literal("X25519"), x: v.string() }) }),
  // Strict, because a limit that was misspelt, and so ignored, would widen the grant.
  allow: v.array(
    v.strictObject({
      key: v.string(),
      operations: v.array(v.picklist([...RIGHTS, "*"])),
      dataset: v.optional(v.string()),
      labels: v.optional(named(v.string(), v.string())),
      domain: v.optional(v.string()),
      left: v.optional(v.array(v.string())),
      right: v.optional(v.array(v.string())),
      recipients: v.optional(v.array(v.string())),
      owners: v.optional(v.array(v.string())),
      from: v.optional(time),
      to: v.optional(time),
    }),
  ),
});

export interface Grant extends Principal {
  starts: number;
  expires: number;
}

/** Checks all that does not change with time. `channelKey` is the key that the caller has proved it holds. */
export async function verifyGrant(
  token: string,
  policy: Policy,
  cluster: string,
  channelKey: string,
): Promise<Grant> {
  const refuse = (why: string): KeymootError => new KeymootError("DENIED", `the grant is refused: ${why}`);
  let claimed: unknown;
  try {
    claimed = decodeJwt(token);
  } catch {
    throw refuse("it is not a JWT");
  }
  const parsed = v.safeParse(CLAIMS, claimed, { abortEarly: true });
  if (!parsed.success)
    throw refuse(`its claim ${v.getDotPath(parsed.issues[0])} is missing, unknown or malformed`);
  const { iss, sub, aud, iat, nbf = iat, exp, cnf, allow } = parsed.output;

  const issuer = policy.issuer(iss);
  if (!issuer) throw refuse("the policy does not name its issuer");
  const { protectedHeader } = await compactVerify(token, issuer.key, {
    algorithms: [issuer.algorithm],
  }).catch((error: unknown) => {
    throw refuse(
      `it is not signed with the key and algorithm that the policy gives for ${iss} (${messageOf(error)})`,
    );
  });
  if (protectedHeader.typ !== GRANT_TYPE) throw refuse(`its type is not ${GRANT_TYPE}`);
  if (aud !== cluster) throw refuse("it is for another cluster");
  if (cnf.jwk.x !== channelKey) throw refuse("it was issued to another session key");
  if (exp - iat > issuer.maxLifetime)
    throw refuse(`it lasts longer than the ${formatDuration(issuer.maxLifetime)} that the policy allows`);
  return { name: `${iss}:${sub}`, scopes: allow, starts: Math.max(iat, nbf), expires: exp };
}

export function checkGrantTime({ starts, expires }: Grant, now: number): void {
  if (starts > now + SKEW_MS) {
    const message = `the grant starts at ${formatTime(starts)}, in the future: the issuer's clock is over 60 s ahead of this server's`;
    throw new KeymootError("CLOCK_SKEW", message);
  }
  if (now >= expires + SKEW_MS) {
    const message = `the grant expired at ${formatTime(expires)}, or the issuer's clock is over 60 s behind this server's`;
    throw new KeymootError("GRANT_EXPIRED", message);
  }
}
