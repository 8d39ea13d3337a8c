import type { Command } from "commander";

/** Gives the `cluster` command, for others to add to. */
export function addClusterCommands(program: Command): Command {
  return program.command("cluster").description("set up a cluster, and change its servers");
}
