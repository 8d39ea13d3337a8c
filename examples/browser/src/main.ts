// `npm run demo`: a cluster, an OIDC provider and the app, all on loopback. Nothing outlives it.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startDevCluster } from "@keymoot/server";
import getPort from "get-port";
import { startApp } from "./backend/app.ts";
import { prepareCluster } from "./backend/cluster.ts";
import { startProvider } from "./backend/provider.ts";

const host = "127.0.0.1";
const origin = `http://${host}:${await getPort({ host, port: 8080 })}`;
const grantKeys = generateKeyPairSync("ec", { namedCurve: "P-256" });
const client = { id: "demo", secret: randomUUID(), redirectUri: `${origin}/callback` };
const interrupted = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);

const dir = await mkdtemp(join(tmpdir(), "keymoot-demo-"));
const dev = await startDevCluster({ dir });
try {
  const breached = await prepareCluster(dev, origin, grantKeys.publicKey);
  const issuer = await startProvider(`http://${host}:${await getPort({ host })}`, client);
  await startApp({ origin, dev, breached, issuer, client, grantKey: grantKeys.privateKey });
  console.log(`The demo is at ${origin}/ (Ctrl-C stops it).`);
  await interrupted;
} finally {
  await dev.stop();
  await rm(dir, { recursive: true });
}
process.exit();
