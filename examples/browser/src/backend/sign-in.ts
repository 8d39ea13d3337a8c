// The OIDC authorization code flow, with PKCE. It leaves the user's role in the session.

import { randomUUID } from "node:crypto";
import cookie from "@fastify/cookie";
import session from "@fastify/session";
import type { FastifyInstance } from "fastify";
import * as oidc from "openid-client";
import type { OidcClient } from "./provider.ts";
import { isRole, type Role } from "./roles.ts";

declare module "fastify" {
  interface Session {
    role?: Role;
    checks?: { pkceCodeVerifier: string; expectedState: string };
  }
}

export async function addSignIn(app: FastifyInstance, issuer: URL, client: OidcClient): Promise<void> {
  // Plain HTTP, here and for the cookie, is for loopback only.
  const provider = await oidc.discovery(issuer, client.id, undefined, oidc.ClientSecretBasic(client.secret), {
    execute: [oidc.allowInsecureRequests],
  });
  await app.register(cookie);
  await app.register(session, { secret: randomUUID(), cookie: { secure: false, sameSite: "lax" } });

  app.get("/login", async (request, reply) => {
    const checks = { pkceCodeVerifier: oidc.randomPKCECodeVerifier(), expectedState: oidc.randomState() };
    request.session.checks = checks;
    const url = oidc.buildAuthorizationUrl(provider, {
      redirect_uri: client.redirectUri,
      scope: "openid",
      prompt: "login",
      state: checks.expectedState,
      code_challenge: await oidc.calculatePKCECodeChallenge(checks.pkceCodeVerifier),
      code_challenge_method: "S256",
    });
    return reply.redirect(url.href);
  });

  app.get("/callback", async (request, reply) => {
    const { checks } = request.session;
    if (!checks) return reply.code(400).send({ message: "no sign-in was started" });
    const tokens = await oidc.authorizationCodeGrant(
      provider,
      new URL(request.url, client.redirectUri),
      checks,
    );
    const role = tokens.claims()?.sub;
    if (!isRole(role)) return reply.code(403).send({ message: "this account has no role" });
    await request.session.regenerate();
    request.session.role = role;
    return reply.redirect("/");
  });
}
