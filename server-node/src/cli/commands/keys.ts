import type { AesMode, CircuitKeyOptions, Kind, Mode } from "@keymoot/sdk";
import { type Command, Option } from "commander";
import { hexFileOption, readKeyFile } from "../key-file.ts";
import { outputOption, wholeNumber } from "../options.ts";
import { writeOutput } from "../output.ts";
import { printJson, printTable } from "../report.ts";
import { withClient } from "../setting.ts";
import { addKeyLifeCommands } from "./key-life.ts";
import { type OrderFlags, orderOption, submit } from "./orders.ts";

const KINDS = Object.keys({
  records: 1,
  oprf: 1,
  bls: 1,
  elgamal: 1,
  atse: 1,
  secrets: 1,
  gladius: 1,
  aes: 1,
  hmac: 1,
  kmac: 1,
} satisfies Record<Kind, 1>);
/** An OPRF key's by name or by RFC 9497's number, and then an AES key's. */
const MODES: Record<string, Mode | AesMode> = {
  oprf: "oprf",
  voprf: "voprf",
  0: "oprf",
  1: "voprf",
  cmac: "cmac",
  ctr: "ctr",
  blocks: "blocks",
};

interface NewKeyFlags extends OrderFlags, CircuitKeyOptions {
  kind: Kind;
  mode?: string;
  parameters?: string;
  hexFile?: string;
}

export function addKeyCommands(program: Command): void {
  const key = program.command("key").description("create, change and look at keys");
  const kindOption = (): Option => new Option("--kind <kind>", "what the key is for").choices(KINDS);
  const newKey = (command: Command): Command =>
    command
      .addOption(
        new Option(
          "--mode <mode>",
          "for an OPRF key, the mode of RFC 9497 (default: 0); for an AES key, its one use (default: cmac)",
        ).choices(Object.keys(MODES)),
      )
      .option(
        "--bits <n>",
        "for an AES key: 128, 192 or 256 (default: 256, or the imported key's)",
        wholeNumber,
      )
      .option("--customization <text>", "for a KMAC key: its customization string")
      .addOption(orderOption())
      .option("--json", "print JSON")
      .action((name: string, { kind, mode, hexFile, ...flags }: NewKeyFlags) =>
        withClient(command, async (kms) => {
          const secret = hexFile === undefined ? undefined : readKeyFile(hexFile);
          const draft = await kms.admin.draftKey(name, kind, { ...flags, mode: MODES[String(mode)], secret });
          await submit(kms, draft, { ...flags, secret });
        }),
      );

  newKey(
    key
      .command("create <name>")
      .description("have all the servers generate a key together")
      .addOption(kindOption().default("records"))
      .option(
        "--parameters <set>",
        "for a gladius key: pompeii-1024 (default), pompeii-2304, fulham-1024, fulham-2304, hispaniensis-1024 or hispaniensis-2048",
      ),
  );
  newKey(
    key
      .command("import <name>")
      .description("split a key that you have among the servers; then destroy your copy")
      .addOption(kindOption().makeOptionMandatory())
      .addOption(hexFileOption().makeOptionMandatory()),
  );

  addKeyLifeCommands(key);

  key
    .command("list")
    .description("list the keys")
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const keys = await withClient(command, (kms) => kms.admin.keys.list());
      if (json) return printJson(keys);
      const rows = keys.map(({ name, kind, version, fingerprint, epoch, state }) => [
        name,
        kind,
        version,
        fingerprint.slice(0, 16),
        epoch,
        state,
      ]);
      printTable([["NAME", "KIND", "VERSION", "FINGERPRINT", "EPOCH", "STATE"], ...rows]);
    });

  key
    .command("export <name>")
    .description("write a gladius key's public key, with which anyone can wrap offline")
    .addOption(outputOption())
    .action(async (name: string, { output }: { output?: string }, command: Command) => {
      const publicKey = await withClient(command, (kms) => kms.gladius(name).publicKey());
      await writeOutput(output, [publicKey.export()]);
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
