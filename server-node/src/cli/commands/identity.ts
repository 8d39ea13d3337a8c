import { generateIdentity, KeymootError, publicPartOf } from "@keymoot/sdk";
import type { Command } from "commander";
import { writeOutput } from "../output.ts";
import { print, printJson } from "../report.ts";
import { readSetting, readText } from "../setting.ts";

export function addIdentityCommands(program: Command): void {
  const identity = program
    .command("identity")
    .description("the keys by which the servers know a person or a program");
  const show = (publicPart: string, json?: boolean): void =>
    json ? printJson({ publicPart }) : print(publicPart);

  identity
    .command("new")
    .description("make an identity, and print its public part")
    .requiredOption("-o, --output <file>", "where to keep the secret; never overwritten")
    .option("--json", "print JSON")
    .action(async ({ output, json }: { output: string; json?: boolean }) => {
      if (output === "-")
        throw new KeymootError("INVALID_INPUT", "an identity is secret, so -o must name a file");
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
