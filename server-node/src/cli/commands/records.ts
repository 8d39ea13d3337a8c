import { type FileInfo, inspect, verify } from "@keymoot/sdk";
import { counted, DEFAULT_FLUSH_MS, formatSpan } from "@keymoot/sdk/internal";
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../../duration.ts";
import { FORMATS } from "../../formats/index.ts";
import { withRanges } from "../input.ts";
import { labelOption, outputOption, reasonOption, wholeNumber } from "../options.ts";
import { decrypt, type Expectations } from "../records/decrypt.ts";
import { encrypt } from "../records/encrypt.ts";
import { recordThreads } from "../records/threads.ts";
import { print, printJson, printTable } from "../report.ts";
import { readCluster } from "../setting.ts";
import { addSelectionOptions, zoneOption } from "../window.ts";

const SOURCE = "an encrypted file, http(s) URL or s3:// object (default: stdin)";

export function addRecordsCommands(program: Command): void {
  program
    .command("encrypt")
    .description("encrypt a file of records")
    .argument("[input]", "a file, http(s) URL or s3:// object (default: stdin)")
    .addOption(outputOption())
    .option("--key <name>", "a key of kind records or atse", "default")
    .addOption(
      new Option(
        "--format <format>",
        "by default from the file's name, or else lines. Every reader sees a CSV's first row",
      ).choices(FORMATS),
    )
    .option("--time-field <name>", "the column or field with each record's time")
    .addOption(zoneOption())
    .addOption(
      new Option("--scheme <scheme>", "keytree by default, and atse under a key of that kind").choices([
        "keytree",
        "hise",
        "atse",
      ]),
    )
    .option(
      "--grain <size>",
      "the least that can be granted: a number of records, or a duration such as 1s or 1m",
    )
    .option("--dataset <name>", "for the policy to rule on; stored in the clear")
    .addOption(labelOption("for the policy to rule on; stored in the clear"))
    .addOption(
      new Option("--flush <time>", "the longest that a record from a pipe waits for its batch, or off")
        .argParser(parseFlush)
        .default(DEFAULT_FLUSH_MS, `${DEFAULT_FLUSH_MS / 1000}s`),
    )
    .option("--max-batches <count>", "lower the limit on batches in the file", wholeNumber)
    .addOption(reasonOption())
    .action(encrypt);

  addExpectations(addSelectionOptions(program.command("decrypt")))
    .description("decrypt files, or a range of their records")
    .argument(
      "[files...]",
      "encrypted files, http(s) URLs, s3:// objects or s3:// prefixes that end in / (default: stdin)",
    )
    .addOption(outputOption())
    .option("--salvage", "read the whole batches of an unfinished or damaged file, and say what is missing")
    .option("--verbatim", "with many files, keep every header row and add no line ending between them")
    .addOption(reasonOption())
    .action(decrypt);

  program
    .command("inspect")
    .description("show what a file says in the clear, offline and unchecked")
    .argument("[file]", SOURCE)
    .option("--json", "print JSON, with every batch")
    .action(async (file: string | undefined, { json }: { json?: boolean }) => {
      const info = await withRanges(file, inspect);
      if (json) printJson(info);
      else printFile(info);
    });

  addExpectations(program.command("verify"))
    .description("check every byte of a file, offline and with no right to decrypt")
    .argument("[file]", SOURCE)
    .option("--json", "print JSON")
    .action(
      async (
        file: string | undefined,
        { json, ...expected }: Expectations & { json?: boolean },
        command: Command,
      ) => {
        const cluster = readCluster(command);
        const info = await withRanges(file, (source) =>
          verify(source, { ...expected, cluster, threads: recordThreads(file) }),
        );
        if (json) return printJson({ verified: true, ...info });
        print("verified: the file is whole, and as its writer wrote it");
        printFile(info);
      },
    );
}

function addExpectations(command: Command): Command {
  return command
    .option("--key <name>", "refuse a file under any other key")
    .option("--dataset <name>", "refuse a file of any other dataset")
    .option("--writer <name>", "refuse a file by any other writer");
}

function parseFlush(text: string): number {
  const ms = text === "off" ? 0 : parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError("It must be a duration such as 500ms or 1m, or off.");
  return ms;
}

function printFile({ header, formatVersion, size, records, span, batches }: FileInfo): void {
  const labels = Object.entries(header.labels).map(([name, value]) => `${name}=${value}`);
  const leaves = batches.reduce((sum, batch) => sum + batch.leaves, 0);
  printTable([
    [
      "records",
      `${records}, in ${counted(leaves, "leaf", "leaves")} and ${counted(batches.length, "batch", "batches")}`,
    ],
    ["times", span ? formatSpan(span) : "none"],
    ["writer", header.writer],
    ["dataset", header.dataset],
    ["labels", labels.join(", ") || undefined],
    ["key", `${header.key.name}, version ${header.key.version}`],
    ["scheme", header.scheme],
    ["size", `${counted(size, "byte")}, format ${formatVersion}`],
    ["file id", header.id],
    ["cluster", header.cluster],
  ]);
}
