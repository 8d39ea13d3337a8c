// Changing a cluster's servers or threshold.

import type { Keymoot, MemberChange, MoveOptions } from "@keymoot/sdk";
import type { Command, Option } from "commander";
import { localFileOption, wholeNumber, wholeNumbers } from "../options.ts";
import { print } from "../report.ts";
import { readSetting, withClient } from "../setting.ts";
import { readText } from "../text-file.ts";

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
    .addOption(draftOption())
    .action(async (id: number, file: string, { output }: ReshareFlags, command: Command) =>
      draft(command, output, { remove: [id], add: await readServers([file]) }),
    );
  cluster
    .command("reshare")
    .description("draft a description with other servers, or another threshold")
    .option("--add <file...>", "the public descriptions of servers that join")
    .option("--remove <id...>", "servers that leave", wholeNumbers)
    .option("--threshold <t>", "how many servers a request is to need", wholeNumber)
    .addOption(draftOption())
    .action(async ({ output, add = [], ...change }: ReshareFlags, command: Command) =>
      draft(command, output, { ...change, add: await readServers(add) }),
    );
  cluster
    .command("move")
    .description("have the running servers take up a signed description, and move every key to them")
    .argument("[file]", "the new description (default: the latest that a server has)")
    .option("--without <id...>", "servers that are not to deal", wholeNumbers)
    .action((file: string | undefined, { without }: MoveOptions, command: Command) =>
      withClient(command, (kms) => move(kms, { cluster: file && readText(file), without })),
    );
}

function draftOption(): Option {
  return localFileOption(
    "-o, --output <file>",
    "where to write the new cluster description",
  ).makeOptionMandatory();
}

async function move(kms: Keymoot, options: MoveOptions): Promise<void> {
  await kms.admin.move({
    ...options,
    onMoved: ({ name, version }) => print(`moved version ${version} of key ${name}`),
  });
  const { servers, threshold } = await kms.admin.status();
  print(
    `every key is shared among servers ${servers.map(({ id }) => id).join(", ")}, and needs ${threshold} of them`,
  );
  print("Back them up, hand out the new description, and destroy any server that has left.");
}

async function draft(command: Command, output: string, change: MemberChange): Promise<void> {
  const next = await withClient(command, (kms) => kms.admin.draftCluster(change));
  const { signAndSave } = await import("../cluster-init.ts");
  await signAndSave(next, readSetting(command, "identity"), output, false);
}

async function readServers(files: string[]): Promise<MemberChange["add"]> {
  const { readServerDescription } = await import("../server-init.ts");
  return files.map(readServerDescription);
}
