import type { Command } from "commander";
import type { ClusterFlags } from "../cluster-init.ts";
import { collect, localFileOption, wholeNumber } from "../options.ts";
import { readCluster, readSetting } from "../setting.ts";
import { addMemberCommands } from "./members.ts";

export function addClusterCommands(program: Command): void {
  const cluster = program.command("cluster").description("set up a cluster, and change its servers");
  cluster
    .command("init")
    .description("draft cluster.json, the root of trust, and sign it as one of its administrators")
    .argument("<server.json...>", "each server's public description, from `server init`")
    .requiredOption("--admin <name=public-part>", "an administrator (repeatable)", collect)
    .option("--threshold <t>", "how many servers a request needs", wholeNumber, 2)
    .option("--admin-threshold <m>", "how many administrators must sign (default: a majority)", wholeNumber)
    .addOption(localFileOption("-o, --output <file>", "never overwritten").default("cluster.json"))
    .action(async (files: string[], flags: ClusterFlags, command: Command) =>
      (await import("../cluster-init.ts")).initCluster(files, flags, readSetting(command, "identity")),
    );
  cluster
    .command("sign <file>")
    .description("add your signature to a new description, or to a change of the one in use, offline")
    .action(async (file: string, _: unknown, command: Command) =>
      (await import("../cluster-init.ts")).signCluster(file, readSetting(command, "identity"), () =>
        readCluster(command),
      ),
    );
  addMemberCommands(cluster);
}
