// Finds the cluster and the identity: by option, then environment, then ./.keymoot.

import { type ClusterDescription, connect, type Keymoot, KeymootError } from "@keymoot/sdk";
import { parseJson } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { isSameFile } from "./place.ts";
import { notice } from "./report.ts";
import { readText, SECRET_PREFIX } from "./text-file.ts";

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
  if (given?.includes(SECRET_PREFIX)) {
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

/** Runs `use` with a client, which reaches the servers only when it has to. */
export async function withClient<T>(
  command: Command,
  use: (kms: Keymoot) => Promise<T>,
  threads?: number,
): Promise<T> {
  refuseOverwritingSettings(command);
  const named = new Set<number>();
  const kms = await connect({
    cluster: readCluster(command),
    identity: readSetting(command, "identity"),
    lazy: true,
    threads,
    onFault({ server, reason }) {
      if (!named.has(server)) notice(`warning: server ${server} ${reason}`);
      named.add(server);
    },
  });
  try {
    return await use(kms);
  } finally {
    kms.close();
  }
}

/** An identity cannot be made again, and a draft in place of the description would stop every command. */
function refuseOverwritingSettings(command: Command): void {
  const { output, order } = command.opts<{ output?: string; order?: string }>();
  for (const name of ["cluster", "identity"] as const) {
    const { file } = findSetting(command, name);
    if ([output, order].some((path) => path !== undefined && isSameFile(file, path)))
      throw new KeymootError("INVALID_INPUT", `${file} is the ${name} file in use: write to another file`);
  }
}
