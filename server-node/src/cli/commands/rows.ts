// Single records of an `atse` file, as lines of base64 that can be kept anywhere.

import { inspectHeader, KeymootError } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { readRecords } from "../../formats/index.ts";
import { openStream, refuseOverwritingInput, withRanges } from "../input.ts";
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
            for await (const rows of rowsIn(path)) {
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

async function* rowsIn(path: string | undefined): AsyncGenerator<Uint8Array[]> {
  const { records } = await readRecords((await openStream(path)).chunks, {
    format: "lines",
    // Room for the longest record with its path, in base64.
    maxRecordBytes: 2 * wasm.maxRecordBytes(),
  });
  for await (const lines of records) {
    yield Array.from(lines, ({ data }) => Buffer.from(data).toString().trim())
      .filter((line) => line !== "")
      .map((line) => Buffer.from(line, "base64"));
  }
}
