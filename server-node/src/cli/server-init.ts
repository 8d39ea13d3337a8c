// What `server init` writes, and `cluster init` reads.

import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { generateIdentity, KeymootError } from "@keymoot/sdk";
import * as v from "valibot";
import { stringify } from "yaml";
import { addressOf, parseAddress } from "../server/options.ts";
import { writeJson, writeOutput } from "./output.ts";
import { parseConfig } from "./server-config.ts";
import { readText, systemMessage } from "./text-file.ts";

const SERVER_URL = v.pipe(v.string(), v.url(), v.regex(/^wss?:\/\/[^@\s]+$/));
const DESCRIPTION = v.object({ version: v.literal(1), url: SERVER_URL, identity: v.string() });

export interface InitFlags {
  url: string;
  dir: string;
  data?: string;
  postgresUrlFile?: string;
  listen?: string;
  tlsCertificate?: string;
  tlsKey?: string;
}

/** Writes a new server's identity, config and public description, and overwrites nothing. */
export async function initServer(flags: InitFlags) {
  const { url, dir, listen } = flags;
  if (!v.is(SERVER_URL, url))
    throw new KeymootError("INVALID_INPUT", "--url must be a ws:// or wss:// URL, with no password");
  const absolute = (path?: string): string | undefined => path && resolve(path);
  const tls = { certificate: absolute(flags.tlsCertificate), key: absolute(flags.tlsKey) };
  const hasTls = Boolean(tls.certificate);
  if (hasTls !== Boolean(tls.key))
    throw new KeymootError("INVALID_INPUT", "give both --tls-certificate and --tls-key, or neither");
  if (listen !== undefined && !parseAddress(listen))
    throw new KeymootError("INVALID_INPUT", "--listen must be HOST:PORT, such as 0.0.0.0:7400");
  const config = stringify({
    version: 1,
    cluster: "cluster.json",
    identity: "server.identity",
    data: absolute(flags.data) ?? (flags.postgresUrlFile ? undefined : "data"),
    postgresUrlFile: absolute(flags.postgresUrlFile),
    listen,
    tls: hasTls ? tls : undefined,
  });
  const files = {
    identity: join(dir, "server.identity"),
    config: join(dir, "server.yaml"),
    description: join(dir, "server.json"),
  };
  parseConfig(files.config, config);
  if (listen === undefined) addressOf(url, hasTls);
  const taken = Object.values(files).find((file) => existsSync(file));
  if (taken) throw new KeymootError("CONFLICT", `${taken} exists already`);

  const { secret, publicPart } = await generateIdentity();
  await mkdir(dir, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new Error(`cannot make the folder ${dir}: ${systemMessage(error)}`);
  });
  await writeOutput(files.identity, [secret], { secret: true, exclusive: true });
  await writeOutput(files.config, [config], { secret: true, exclusive: true });
  await writeJson(files.description, { version: 1, url, identity: publicPart }, { exclusive: true });
  return { ...files, publicPart };
}

export function readServerDescription(file: string): { url: string; identity: string } {
  const { success, output } = v.safeParse(v.pipe(v.string(), v.parseJson(), DESCRIPTION), readText(file));
  if (!success)
    throw new KeymootError("INVALID_INPUT", `${file} is not a server.json from \`keymoot server init\``);
  return { url: output.url, identity: output.identity };
}
