import { generateIdentity, publicPartOf } from "@keymoot/sdk";
import type { Command } from "commander";
import { localFileOption } from "../options.ts";
import { writeOutput } from "../output.ts";
import { print, printJson } from "../report.ts";
import { readSetting } from "../setting.ts";
import { readText } from "../text-file.ts";

export function addIdentityCommands(program: Command): void {
  const identity = program
    .command("identity")
    .description("the keys by which the servers know a person or a program");
  const show = (publicPart: string, json?: boolean): void =>
    json ? printJson({ publicPart }) : print(publicPart);

  identity
    .command("new")
    .description("make an identity, and print its public part")
    .addOption(
      localFileOption(
        "-o, --output <file>",
        "where to keep the secret; never overwritten",
      ).makeOptionMandatory(),
    )
    .option("--json", "print JSON")
    .action(async ({ output, json }: { output: string; json?: boolean }) => {
      const { secret, publicPart } = await generateIdentity();
      await writeOutput(output, [secret], { secret: true, exclusive: true });
      show(publicPart, json);
    });

  identity
    .command("show")
    .description("print an identity's public part")
    .argument("[file]", "by default, the one in use")
    .option("--json", "print JSON")
    .action(async (file: string | undefined, { json }: { json?: boolean }, command: Command) => {
      show(await publicPartOf(file === undefined ? readSetting(command, "identity") : readText(file)), json);
    });
}
