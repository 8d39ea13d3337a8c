// Changing a cluster's servers or threshold.

import {
  type ClusterDescription,
  type Keymoot,
  KeymootError,
  type KeyStatus,
  type MemberChange,
} from "@keymoot/sdk";
import { isSuccessor, openCluster, parseJson, printable, using, wasm } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { wholeNumber } from "../options.ts";
import { writeOutput } from "../output.ts";
import { print } from "../report.ts";
import { readCluster, readSetting, readText, withClient } from "../setting.ts";
import { submit } from "./orders.ts";

const OUTPUT = ["-o, --output <file>", "where to write the new cluster description"] as const;

interface ReshareFlags {
  output: string;
  add?: string[];
  remove?: number[];
  threshold?: number;
}

export function addMemberCommands(cluster: Command): void {
  cluster
    .command("replace")
    .description("draft a description with a new server in place of one, which may be gone for good")
    .argument("<id>", "the server that leaves", wholeNumber)
    .argument("<file>", "the new server's public description")
    .requiredOption(...OUTPUT)
    .action(async (id: number, file: string, { output }: ReshareFlags, command: Command) =>
      draft(command, output, { remove: [id], add: await readServers([file]) }),
    );
  cluster
    .command("reshare")
    .description("draft a description with other servers, or another threshold")
    .option("--add <file...>", "the public descriptions of servers that join")
    .option("--remove <id...>", "servers that leave", (id: string, ids: number[] = []) => [
      ...ids,
      wholeNumber(id),
    ])
    .option("--threshold <t>", "how many servers a request is to need", wholeNumber)
    .requiredOption(...OUTPUT)
    .action(async ({ output, add = [], ...change }: ReshareFlags, command: Command) =>
      draft(command, output, { ...change, add: await readServers(add) }),
    );
  cluster
    .command("approve <file>")
    .description("add your signature to a description that changes the cluster, offline")
    .action(async (file: string, _: unknown, command: Command) => {
      const { cluster: known } = await openCluster(readCluster(command));
      const signed = sign(command, parseJson(file, readText(file)) as ClusterDescription);
      if (!isSuccessor(known, signed))
        throw new KeymootError(
          "WRONG_CLUSTER",
          `${file} is not a later description of this cluster, with its administrators`,
        );
      await save(file, signed);
    });
  cluster
    .command("move")
    .description("once every server runs with the new description, give them all shares of every key")
    .action((_: unknown, command: Command) => withClient(command, move));
}

/** Operators destroy the old servers on its word, so that comes only once every server has been heard. */
async function move(kms: Keymoot): Promise<void> {
  const { servers, threshold } = await kms.admin.status();
  const silent = servers.filter(({ error }) => error).map(({ id }) => id);
  if (silent.length > 0) {
    const message = `this takes every server, and \`keymoot status\` has no report from ${silent.join(", ")}`;
    throw new KeymootError("NO_QUORUM", message, { servers: silent });
  }
  const held = servers.flatMap(({ keys = [] }) => keys);
  for (const { name, version, fingerprint } of new Map(held.map((key) => [key.fingerprint, key])).values()) {
    const isIt = (key: KeyStatus): boolean => key.fingerprint === fingerprint;
    if (held.some((key) => isIt(key) && key.state === "destroyed")) continue;
    if (servers.every(({ keys }) => keys?.some((key) => isIt(key) && key.moved && !key.damaged))) continue;
    if (kms.admin.signaturesNeeded > 1) {
      const cure = `keymoot key refresh ${name} --key-version ${version} --order FILE`;
      throw new KeymootError("DENIED", `each key needs an order of its own. The next: \`${cure}\``);
    }
    await submit(kms, await kms.admin.keys.draftRefresh(name, { version }), {});
  }
  print(
    `every key is shared among servers ${servers.map(({ id }) => id).join(", ")}, and needs ${threshold} of them`,
  );
}

function draft(command: Command, output: string, change: MemberChange): Promise<void> {
  return withClient(command, async (kms) => {
    const next = await kms.admin.draftCluster(change);
    // The core checks only a description that has all the signatures that it needs.
    await openCluster(sign(command, { ...next, administrators: { ...next.administrators, threshold: 1 } }));
    await save(output, sign(command, next));
    print(
      "Start the new servers with it, restart the others with it in turn, and run `keymoot cluster move`.",
    );
  });
}

function sign(command: Command, description: ClusterDescription): ClusterDescription {
  return using(wasm.Identity.parse(readSetting(command, "identity")), (identity) =>
    wasm.signCluster(description, identity),
  );
}

async function save(file: string, description: ClusterDescription): Promise<void> {
  const { number, threshold, servers, signatures, administrators } = description;
  await writeOutput(file, [`${JSON.stringify(description, null, 2)}\n`]);
  print(`wrote ${file}: description ${number}, in which a request needs ${threshold} of these servers:`);
  for (const { id, url, identity } of servers) print(printable(`  ${id}  ${url}  ${identity}`));
  if (signatures.length < administrators.threshold)
    print(
      `It has ${signatures.length} of ${administrators.threshold} signatures. \`keymoot cluster approve\` adds one.`,
    );
}

async function readServers(files: string[]): Promise<MemberChange["add"]> {
  const { readServerDescription } = await import("../server-init.ts");
  return files.map(readServerDescription);
}
