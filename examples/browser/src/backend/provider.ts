// A local OIDC provider, in the place of your organisation's. Its accounts are roles, with no passwords.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import Provider from "oidc-provider";
import { isRole, ROLES } from "./roles.ts";

export interface OidcClient {
  id: string;
  secret: string;
  redirectUri: string;
}

const LIFETIME_SECONDS = 3600;

export async function startProvider(issuer: string, client: OidcClient): Promise<URL> {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const lasting = ["AccessToken", "Grant", "IdToken", "Interaction", "Session"];
  const provider = new Provider(issuer, {
    clients: [{ client_id: client.id, client_secret: client.secret, redirect_uris: [client.redirectUri] }],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
    ttl: Object.fromEntries(lasting.map((name) => [name, LIFETIME_SECONDS])),
  });

  provider.use(async (context, next) => {
    if (!context.path.startsWith("/interaction/")) return next();
    const accountId = context.query.role;
    if (isRole(accountId)) {
      const grant = new provider.Grant({ accountId, clientId: client.id });
      grant.addOIDCScope("openid");
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      context.redirect(await provider.interactionResult(context.req, context.res, result));
    } else {
      context.body = signInPage(new URL("/style.css", client.redirectUri));
    }
  });

  const url = new URL(issuer);
  await once(provider.listen(Number(url.port), url.hostname), "listening");
  return url;
}

function signInPage(stylesheet: URL): string {
  const choices = Object.entries(ROLES).map(
    ([role, rights]) => `<button name="role" value="${role}"><strong>${role}</strong> ${rights}</button>`,
  );
  return `<!doctype html>
    <html lang="en">
    <meta name="viewport" content="width=device-width">
    <title>Sign in</title>
    <link rel="icon" href="data:,">
    <link rel="stylesheet" href="${stylesheet}">
    <form class="card welcome">
      <h1>Choose an account</h1>
      <p>This is a local OpenID Connect provider, in the place of your organisation's.</p>
      ${choices.join("")}
    </form>`;
}
