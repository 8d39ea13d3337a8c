// Single records of an `atse` file, as lines of base64 that can be kept anywhere.

import { inspectHeader, KeymootError } from "@keymoot/sdk";
import type { Command } from "commander";
import { openStream, refuseOverwritingInput, withRanges } from "../input.ts";
import { linesOf } from "../lines.ts";
import { addWindowOptions, parseWindow, rangeOption, reasonOption, type WindowFlags } from "../options.ts";
import { writeOutput } from "../output.ts";
import { withClient } from "../setting.ts";

export function addRowCommands(program: Command): void {
  const rows = program.command("rows").description("single records of an atse file, each decryptable alone");
  const extract = rows
    .command("extract")
    .description("print each record, still encrypted, with its path, as a line of base64; offline")
    .argument("[file]", "an encrypted file (default: stdin)")
    .option("-o, --output <file>", "where to write (default: stdout)");
  addWindowOptions(extract, "only records")
    .addOption(rangeOption())
    .action(
      (
        path: string | undefined,
        flags: WindowFlags & { output?: string; range?: [number, number] },
        command: Command,
      ) => {
        refuseOverwritingInput(path, flags.output);
        return withClient(command, (kms) =>
          withRanges(path, async (source) => {
            const key = kms.records((await inspectHeader(source)).key.name);
            async function* lines(): AsyncGenerator<string> {
              for await (const row of key.extractRows(source, {
                ...parseWindow(flags),
                range: flags.range,
              })) {
                yield `${Buffer.from(row).toString("base64")}\n`;
              }
            }
            await writeOutput(flags.output, lines());
          }),
        );
      },
    );

  rows
    .command("decrypt")
    .description("print the records of some rows, in the order given")
    .argument("[input]", "lines from `rows extract` (default: stdin)")
    .requiredOption("--key <name>", "an atse key")
    .option("-o, --output <file>", "where to write (default: stdout)")
    .option("--dataset <name>", "refuse a row of any other dataset")
    .option("--writer <name>", "refuse a row by any other writer")
    .addOption(reasonOption())
    .action(
      (
        path: string | undefined,
        flags: { key: string; output?: string; reason?: string },
        command: Command,
      ) => {
        refuseOverwritingInput(path, flags.output);
        return withClient(command, async (kms) => {
          async function* records(): AsyncGenerator<Uint8Array> {
            let before = 0;
            for await (const lines of linesOf((await openStream(path)).chunks)) {
              const rows = lines
                .filter(({ length }) => length > 0)
                .map((line) => Buffer.from(Buffer.from(line).toString(), "base64"));
              const entries = await kms
                .records(flags.key)
                .decryptRows(rows, flags)
                .catch((error: unknown) => {
                  if (!(error instanceof KeymootError)) throw error;
                  throw KeymootError.from({
                    ...error.toJSON(),
                    message: error.message.replace(/^row (\d+)/, (_, i) => `row ${before + Number(i)}`),
                  });
                });
              before += rows.length;
              // A file's last record may have no line ending, and here it may not be last.
              yield Buffer.concat(
                entries.flatMap(({ data }) =>
                  /[\r\n]/.test(String.fromCharCode(data.at(-1) ?? 0)) ? [data] : [data, Buffer.from("\n")],
                ),
              );
            }
          }
          await writeOutput(flags.output, records(), { secret: true });
        });
      },
    );
}
