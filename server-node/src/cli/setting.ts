// Finds the cluster and the identity: by option, then environment, then ./.keymoot.

import { readFileSync } from "node:fs";
import { type ClusterDescription, connect, type Keymoot, KeymootError } from "@keymoot/sdk";
import { messageOf, parseJson } from "@keymoot/sdk/internal";
import type { Command } from "commander";

const PLACES = {
  cluster: { variable: "KEYMOOT_CLUSTER", fallback: ".keymoot/cluster.json" },
  identity: { variable: "KEYMOOT_IDENTITY", fallback: ".keymoot/admin.identity" },
};

export function readSetting(command: Command, name: keyof typeof PLACES): string {
  const { file, hint } = findSetting(command, name);
  return readText(file, hint);
}

export function findSetting(command: Command, name: keyof typeof PLACES): { file: string; hint: string } {
  const { variable, fallback } = PLACES[name];
  const given: string | undefined = command.optsWithGlobals()[name] ?? (process.env[variable] || undefined);
  if (given?.includes("keymoot-secret-")) {
    throw new KeymootError(
      "INVALID_INPUT",
      `--${name} and ${variable} take the name of a file, not a secret`,
    );
  }
  const hint = given === undefined ? `. Give --${name} or ${variable}, or run \`keymoot dev\` here` : "";
  return { file: given ?? fallback, hint };
}

export function readCluster(command: Command): ClusterDescription {
  return parseJson("the cluster description", readSetting(command, "cluster")) as ClusterDescription;
}

export function readText(file: string, hint = ""): string {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    throw cannotRead(file, error, hint);
  }
}

export function cannotRead(file: string, error: unknown, hint = ""): KeymootError {
  return new KeymootError("INVALID_INPUT", `cannot read ${file}: ${systemMessage(error)}${hint}`);
}

/** "no such file or directory", without Node's code in front and its path behind. */
export function systemMessage(error: unknown): string {
  return messageOf(error).replace(/^E[A-Z]+: ([^,]+).*$/s, "$1");
}

/** Runs `use` with a client, which reaches the servers only when it has to. */
export async function withClient<T>(
  command: Command,
  use: (kms: Keymoot) => Promise<T>,
  threads?: number,
): Promise<T> {
  const named = new Set<number>();
  const kms = await connect({
    cluster: readCluster(command),
    identity: readSetting(command, "identity"),
    lazy: true,
    threads,
    onFault({ server, reason }) {
      if (!named.has(server)) process.stderr.write(`keymoot: warning: server ${server} ${reason}\n`);
      named.add(server);
    },
  });
  try {
    return await use(kms);
  } finally {
    kms.close();
  }
}
