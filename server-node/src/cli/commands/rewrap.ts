import { inspectHeader, KeymootError } from "@keymoot/sdk";
import type { Command } from "commander";
import { withRanges } from "../input.ts";
import { reasonOption } from "../options.ts";
import { writeOutput } from "../output.ts";
import { kindOf, refuseTerminal } from "../place.ts";
import { recordThreads } from "../records/threads.ts";
import { withClient } from "../setting.ts";

interface Flags {
  output?: string;
  grain?: string;
  reason?: string;
}

export function addRewrapCommand(program: Command): void {
  program
    .command("rewrap <file>")
    .description("encrypt a file again under the latest version of its key")
    .option("-o, --output <file>", "a file or s3:// object (default: replace the file, once all is done)")
    .option("--grain <size>", "as for encrypt; a file does not record the grain that it was written with")
    .addOption(reasonOption())
    .action(async (file: string, { output, ...options }: Flags, command: Command) => {
      if (output === undefined && kindOf(file) !== "file")
        throw new KeymootError("INVALID_INPUT", "only a local file is replaced in place: give -o");
      refuseTerminal(output ?? file);
      await withClient(
        command,
        (kms) =>
          withRanges(file, async (source) => {
            const { key } = await inspectHeader(source);
            await writeOutput(output ?? file, kms.records(key.name).rewrap(source, options), {
              sizeHint: source.size,
            });
          }),
        recordThreads(file, output),
      );
    });
}
