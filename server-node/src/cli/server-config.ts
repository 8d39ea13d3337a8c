// A server's config file. docs/operations.md describes it for operators.

import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { createSecureContext } from "node:tls";
import { KeymootError } from "@keymoot/sdk";
import { messageOf } from "@keymoot/sdk/internal";
import * as v from "valibot";
import { parseDuration } from "../duration.ts";
import { parseYaml } from "../policy/policy.ts";
import { fields, parsed } from "../policy/schema.ts";
import { LOG_LEVELS, parseAddress, type ServerOptions, type Tls } from "../server/options.ts";
import { readText } from "./text-file.ts";

/** What a misplaced secret looks like. Errors quote the names of files. */
const SECRET = /:\/\/|keymoot-secret-|PRIVATE KEY/;

export type ServerConfig = v.InferOutput<ReturnType<typeof schema>>;

function schema(base: string) {
  const path = parsed(
    (text) => (text && !SECRET.test(text) ? resolve(base, text) : undefined),
    "must be a path",
  );
  const address = v.optional(parsed(parseAddress, "must be HOST:PORT"));
  const duration = v.optional(
    parsed((text) => {
      const ms = text === "0s" ? 0 : parseDuration(text);
      return Number(ms) <= 3_600_000 ? ms : undefined;
    }, "must be a duration of up to an hour, such as 30s"),
  );
  return fields({
    version: v.literal("1", "must be 1"),
    cluster: path,
    identity: path,
    data: v.optional(path),
    postgresUrlFile: v.optional(path),
    listen: address,
    tls: v.optional(fields({ certificate: path, key: path })),
    metrics: address,
    log: v.optional(v.picklist(LOG_LEVELS, `must be one of ${LOG_LEVELS.join(", ")}`)),
    shutdown: v.optional(fields({ notice: duration, patience: duration })),
  });
}

/** Paths in `text` are relative to `file`. */
export function parseConfig(file: string, text = readText(file)): ServerConfig {
  const yaml = parseYaml(text);
  if (yaml.errors[0]) throw invalid(`${file} is not YAML (${yaml.errors[0].code})`);
  const result = v.safeParse(schema(dirname(file)), yaml.toJS(), { abortEarly: true });
  if (!result.success) {
    const [issue] = result.issues;
    const field = v.getDotPath(issue) ?? "the document";
    throw invalid(`in ${file}, ${SECRET.test(field) ? "a field" : field} ${issue.message}`);
  }
  const { data, postgresUrlFile, identity } = result.output;
  if ((data === undefined) === (postgresUrlFile === undefined))
    throw invalid(`${file} must have either data or postgresUrlFile`);
  if (data) requireApart(identity, data);
  return result.output;
}

/** Reads the files that a config names, but for the certificate, which only a running server needs. */
export function optionsOf(config: ServerConfig): ServerOptions {
  const { cluster, identity, data, postgresUrlFile, listen, metrics, log, shutdown } = config;
  return {
    cluster: readText(cluster),
    identity: readPrivate(identity),
    ...(data ? { folder: data } : { postgres: readPostgresUrl(postgresUrlFile as string) }),
    listen,
    metrics,
    log,
    shutdown: { noticeMs: shutdown?.notice, patienceMs: shutdown?.patience },
  };
}

export function readTls({ tls }: ServerConfig): Tls | undefined {
  if (!tls) return undefined;
  const pair = { cert: readText(tls.certificate), key: readPrivate(tls.key) };
  try {
    createSecureContext(pair);
  } catch (error) {
    throw invalid(
      `${tls.certificate} and ${tls.key} are not a certificate and its key (${messageOf(error)})`,
    );
  }
  return pair;
}

/** The identity decrypts the shares, so a copy of the data folder must not include it. */
export function requireApart(identityFile: string, folder: string): void {
  const forms = (path: string): string[] => [
    resolve(path),
    ...(existsSync(path) ? [realpathSync(path)] : []),
  ];
  if (forms(folder).some((outer) => forms(identityFile).some((file) => file.startsWith(join(outer, sep)))))
    throw invalid(
      `${identityFile} decrypts the shares, so it must be kept outside the data folder, ${folder}`,
    );
}

/** A group may read it, since that is how containers are often given secrets. */
function readPrivate(file: string): string {
  const text = readText(file);
  if (process.platform !== "win32" && statSync(file).mode & 0o027)
    throw invalid(`${file} is secret, but open to other users: run chmod 600 on it`);
  return text;
}

function readPostgresUrl(file: string): string {
  const url = readPrivate(file).trim();
  if (!/^postgres(ql)?:\/\/\S+$/.test(url)) throw invalid(`${file} must hold one postgres:// URL`);
  return url;
}

function invalid(message: string): KeymootError {
  return new KeymootError("INVALID_INPUT", message);
}
