// The app's backend. It turns a sign-in into grants, and sees no key, record or password.

import type { KeyObject } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { extname } from "node:path";
import { type ClusterDescription, issueGrant, type Span } from "@keymoot/sdk";
import type { DevCluster } from "@keymoot/server";
import Fastify, { type FastifyInstance } from "fastify";
import { ISSUER } from "./cluster.ts";
import type { OidcClient } from "./provider.ts";
import { ROLES, type Role, scopesOf, windowsOf } from "./roles.ts";
import { addSignIn } from "./sign-in.ts";

export interface AppOptions {
  origin: string;
  dev: DevCluster;
  breached: string[];
  issuer: URL;
  client: OidcClient;
  grantKey: KeyObject;
}

export interface SessionReply {
  role: Role;
  rights: string;
  cluster: ClusterDescription;
  stopped: number[];
  /** The OPRF outputs of common passwords. They tell nothing to someone who cannot ask the servers. */
  breached: string[];
}

export interface GrantReply {
  grant: string;
  windows?: Span[];
}

const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

export async function startApp(options: AppOptions): Promise<void> {
  const app = Fastify();
  await addSignIn(app, options.issuer, options.client);
  await addPage(app, options.dev.cluster);
  await app.register(async (api) => addApi(api, options), { prefix: "/api" });
  const { hostname, port } = new URL(options.origin);
  await app.listen({ host: hostname, port: Number(port) });
}

async function addPage(app: FastifyInstance, { servers }: ClusterDescription): Promise<void> {
  const policy = [
    "default-src 'self'",
    "script-src 'self' 'wasm-unsafe-eval'",
    `connect-src 'self' ${servers.map(({ url }) => url).join(" ")}`,
  ];
  const folder = new URL("./page/", import.meta.url);
  for (const name of await readdir(folder)) {
    const headers = {
      "content-type": `${TYPES[extname(name)]}; charset=utf-8`,
      "content-security-policy": policy.join("; "),
    };
    const contents = await readFile(new URL(name, folder));
    app.get(name === "index.html" ? "/" : `/${name}`, (_, reply) => reply.headers(headers).send(contents));
  }
  app.get("/favicon.ico", (_, reply) => reply.code(204).send());
}

function addApi(api: FastifyInstance, { dev, breached, grantKey }: AppOptions): void {
  const stopped = new Set<number>();

  api.decorateRequest("role");
  api.addHook("onRequest", async (request, reply) => {
    if (!request.session.role) return reply.code(401).send({ message: "sign in first" });
    request.setDecorator("role", request.session.role);
  });

  api.get("/session", async (request): Promise<SessionReply> => {
    const role = request.getDecorator<Role>("role");
    return { role, rights: ROLES[role], cluster: dev.cluster, stopped: [...stopped], breached };
  });

  api.post<{ Body: { sessionKey: string; start: number } }>(
    "/grant",
    bodyOf({ sessionKey: "string", start: "number" }),
    async (request): Promise<GrantReply> => {
      const role = request.getDecorator<Role>("role");
      const windows = windowsOf(role, request.body.start);
      const grant = await issueGrant({
        cluster: dev.cluster.id,
        issuer: ISSUER,
        privateKey: grantKey,
        subject: role,
        sessionKey: request.body.sessionKey,
        allow: scopesOf(windows),
      });
      return { grant, windows };
    },
  );

  api.post<{ Body: { id: number; running: boolean } }>(
    "/server",
    bodyOf({ id: "integer", running: "boolean" }),
    async ({ body: { id, running } }) => {
      await dev.setRunning(id, running);
      if (running) stopped.delete(id);
      else stopped.add(id);
      return [...stopped];
    },
  );
}

/** Route options that require a JSON body with fields of these types. */
function bodyOf(types: Record<string, string>): { schema: object } {
  const properties = Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }]));
  return { schema: { body: { type: "object", required: Object.keys(types), properties } } };
}
