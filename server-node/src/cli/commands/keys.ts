import type { Kind } from "@keymoot/sdk";
import { type Command, Option } from "commander";
import { printJson, printTable } from "../report.ts";
import { withClient } from "../setting.ts";
import { type OrderFlags, orderOption, submit } from "./orders.ts";

const KINDS = Object.keys({ records: 1 } satisfies Record<Kind, 1>);

export function addKeyCommands(program: Command): void {
  const key = program.command("key").description("create and look at keys");
  key
    .command("create <name>")
    .description("have all the servers generate a key together")
    .addOption(new Option("--kind <kind>", "what the key is for").choices(KINDS).default("records"))
    .addOption(orderOption())
    .option("--json", "print JSON")
    .action((name: string, flags: OrderFlags & { kind: Kind }, command: Command) =>
      withClient(command, async (kms) => submit(kms, await kms.admin.draftKey(name, flags.kind), flags)),
    );

  key
    .command("list")
    .description("list the keys")
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const keys = await withClient(command, (kms) => kms.keys());
      if (json) return printJson(keys);
      const rows = keys.map(({ name, kind, version, fingerprint }) => [
        name,
        kind,
        version,
        fingerprint.slice(0, 16),
      ]);
      printTable([["NAME", "KIND", "VERSION", "FINGERPRINT"], ...rows]);
    });

  key
    .command("show <name>")
    .description("show a key's certified public data")
    .option("--json", "print JSON")
    .action(async (name: string, { json }: { json?: boolean }, command: Command) => {
      const info = await withClient(command, (kms) => kms.key(name));
      if (json) printJson(info);
      else printTable(Object.entries(info));
    });
}
