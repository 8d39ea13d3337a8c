// Single records of an `atse` file, as lines of base64 that can be kept anywhere.

import { inspectHeader, type Keymoot } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { withRanges } from "../input.ts";
import { byLine, linesOf } from "../lines.ts";
import { outputOption, reasonOption } from "../options.ts";
import { writeOutput } from "../output.ts";
import { refuseOverwritingInput } from "../place.ts";
import { endsLine } from "../records/joiner.ts";
import { withClient } from "../setting.ts";
import { addSelectionOptions, parseWindow, type SelectionFlags } from "../window.ts";

interface ExtractFlags extends SelectionFlags {
  output?: string;
}

interface DecryptFlags {
  key: string;
  output?: string;
  dataset?: string;
  writer?: string;
  reason?: string;
}

export function addRowCommands(program: Command): void {
  const rows = program.command("rows").description("single records of an atse file, each decryptable alone");
  addSelectionOptions(rows.command("extract"))
    .description("print each record, still encrypted, with its path, as a line of base64; offline")
    .argument("[file]", "an encrypted file (default: stdin)")
    .addOption(outputOption())
    .action(extract);

  rows
    .command("decrypt")
    .description("print the records of some rows, in the order given")
    .argument("[input]", "lines from `rows extract` (default: stdin)")
    .requiredOption("--key <name>", "an atse key")
    .addOption(outputOption())
    .option("--dataset <name>", "refuse a row of any other dataset")
    .option("--writer <name>", "refuse a row by any other writer")
    .addOption(reasonOption())
    .action((path: string | undefined, flags: DecryptFlags, command: Command) => {
      refuseOverwritingInput(path, flags.output);
      return withClient(command, (kms) =>
        writeOutput(flags.output, decrypted(kms, path, flags), { secret: true }),
      );
    });
}

async function extract(path: string | undefined, flags: ExtractFlags, command: Command): Promise<void> {
  refuseOverwritingInput(path, flags.output);
  const selection = { ...(await parseWindow(flags)), range: flags.range };
  await withClient(command, (kms) =>
    withRanges(path, async (source) => {
      const { key } = await inspectHeader(source);
      await writeOutput(flags.output, asLines(kms.records(key.name).extractRows(source, selection)));
    }),
  );
}

async function* asLines(rows: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  for await (const row of rows) yield `${Buffer.from(row).toString("base64")}\n`;
}

async function* decrypted(
  kms: Keymoot,
  path: string | undefined,
  flags: DecryptFlags,
): AsyncGenerator<Uint8Array> {
  let line = 0;
  // Room for the longest record with its path, in base64.
  for await (const lines of linesOf(path, { maxBytes: 2 * wasm.maxRecordBytes() })) {
    const filled = lines
      .map((bytes) => ({ line: ++line, text: Buffer.from(bytes).toString().trim() }))
      .filter(({ text }) => text !== "");
    const rows = filled.map(({ text }) => Buffer.from(text, "base64"));
    const entries = await kms
      .records(flags.key)
      .decryptRows(rows, flags)
      .catch((error: unknown) => Promise.reject(byLine(error, (index) => filled[index]?.line)));
    // A file's last record may have no line ending, and here it may not be last.
    yield Buffer.concat(entries.flatMap(({ data }) => (endsLine(data) ? [data] : [data, Buffer.from("\n")])));
  }
}
