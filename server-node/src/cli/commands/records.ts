import { type FileInfo, inspect, KeymootError, type Scheme, verify } from "@keymoot/sdk";
import { counted, formatSpan, wasm } from "@keymoot/sdk/internal";
import { type Command, InvalidArgumentError, Option } from "commander";
import { FORMATS, type Format, formatOf, readRecords } from "../../formats/index.ts";
import { isStdin, openStream, refuseOverwritingInput, withRanges } from "../input.ts";
import { addWindowOptions, labelOption, parseWindow, reasonOption, type WindowFlags } from "../options.ts";
import { writeOutput } from "../output.ts";
import { withProgress } from "../progress.ts";
import { print, printJson, printTable } from "../report.ts";
import { readCluster, withClient } from "../setting.ts";

interface EncryptFlags {
  output?: string;
  key: string;
  format?: Format;
  timeField?: string;
  tz?: string;
  scheme?: Scheme;
  grain?: string;
  dataset?: string;
  label?: Record<string, string>;
  reason?: string;
}

interface Expectations {
  key?: string;
  dataset?: string;
  writer?: string;
}

interface DecryptFlags extends WindowFlags, Expectations {
  output?: string;
  range?: [number, number];
  reason?: string;
}

export function addRecordsCommands(program: Command): void {
  program
    .command("encrypt")
    .description("encrypt a file of records")
    .argument("[input]", "a file (default: stdin)")
    .option("-o, --output <file>", "where to write (default: stdout)")
    .option("--key <name>", "a records key", "default")
    .addOption(
      new Option(
        "--format <format>",
        "by default from the file's name, or else lines. Every reader sees a CSV's first row",
      ).choices(FORMATS),
    )
    .option("--time-field <name>", "the column or field with each record's time")
    .option("--tz <zone>", "the zone of times that have none, such as UTC or Europe/Paris")
    .addOption(new Option("--scheme <scheme>", "keytree by default").choices(["keytree", "hise"]))
    .option(
      "--grain <size>",
      "the least that can be granted: a number of records, or a duration such as 1s or 1m",
    )
    .option("--dataset <name>", "for the policy to rule on; stored in the clear")
    .addOption(labelOption("for the policy to rule on; stored in the clear"))
    .addOption(reasonOption())
    .action(encrypt);

  const decryptCommand = program
    .command("decrypt")
    .description("decrypt a file, or a range of its records")
    .argument("[file]", "an encrypted file (default: stdin)")
    .option("-o, --output <file>", "where to write (default: stdout)");
  addExpectations(addWindowOptions(decryptCommand, "only records"))
    .addOption(
      new Option("--range <a:b>", "only records a to b-1, counted from 0")
        .argParser(parseRange)
        .conflicts(["from", "to"]),
    )
    .addOption(reasonOption())
    .action(decrypt);

  program
    .command("inspect")
    .description("show what a file says in the clear, offline and unchecked")
    .argument("[file]", "an encrypted file (default: stdin)")
    .option("--json", "print JSON, with every batch")
    .action(async (file: string | undefined, { json }: { json?: boolean }) => {
      const info = await withRanges(file, inspect);
      if (json) printJson(info);
      else printFile(info);
    });

  addExpectations(program.command("verify"))
    .description("check every byte of a file, offline and with no right to decrypt")
    .argument("[file]", "an encrypted file (default: stdin)")
    .option("--json", "print JSON")
    .action(
      async (
        file: string | undefined,
        { json, ...expected }: Expectations & { json?: boolean },
        command: Command,
      ) => {
        const cluster = readCluster(command);
        const info = await withRanges(file, (source) => verify(source, { ...expected, cluster }));
        if (json) return printJson({ verified: true, ...info });
        print("verified: the file is whole, and as its writer wrote it");
        printFile(info);
      },
    );
}

async function encrypt(path: string | undefined, flags: EncryptFlags, command: Command): Promise<void> {
  const { output, key, timeField, tz: zone, label: labels, scheme, grain, dataset, reason } = flags;
  const format = flags.format ?? (isStdin(path) ? undefined : formatOf(path));
  if (timeField !== undefined && !format)
    throw new KeymootError("INVALID_INPUT", "--time-field needs --format csv or --format ndjson here");
  if (zone !== undefined && timeField === undefined)
    throw new KeymootError("INVALID_INPUT", "--tz needs --time-field");
  if (isStdin(output) && process.stdout.isTTY)
    throw new KeymootError("INVALID_INPUT", "the output is binary: give -o FILE, or a pipe");
  refuseOverwritingInput(path, output);

  await withClient(command, async (kms) => {
    const { chunks, size } = await openStream(path);
    const maxRecordBytes = wasm.maxRecordBytes();
    const { preamble, records } = await readRecords(chunks, {
      format: format ?? "lines",
      timeField,
      zone,
      maxRecordBytes,
    });
    const read = { records: 0, bytes: 0 };
    await withProgress((report) => {
      const pieces = kms.records(key).encryptGroups(records, {
        ...{ preamble, scheme, grain, dataset, labels, reason },
        encode({ data }) {
          read.records++;
          read.bytes += data.length;
          return data;
        },
        time: timeField === undefined ? undefined : ({ time }) => Number(time),
        // Reading runs ahead of sealing, so count only the share of it that is done.
        onProgress: ({ records }) =>
          report({ records, fraction: size && (read.bytes / size) * (records / read.records) }),
      });
      return writeOutput(output, pieces);
    });
  });
}

async function decrypt(path: string | undefined, flags: DecryptFlags, command: Command): Promise<void> {
  const { output, range, dataset, writer, reason } = flags;
  const window = parseWindow(flags);
  refuseOverwritingInput(path, output);

  await withClient(command, (kms) =>
    withRanges(path, async (source) => {
      const key = flags.key ?? (await inspect(source)).header.key.name;
      const showProgress = !(isStdin(output) && process.stdout.isTTY);
      await withProgress(async (report) => {
        async function* pieces(): AsyncGenerator<Uint8Array> {
          let first = true;
          const decryption = kms.records(key).decrypt(source, {
            ...{ ...window, range, dataset, writer, reason },
            onProgress: ({ records, bytes, totalBytes }) => report({ records, fraction: bytes / totalBytes }),
          });
          for await (const { preamble, data } of decryption.batches()) {
            if (first) yield preamble;
            first = false;
            yield data;
          }
        }
        await writeOutput(output, pieces(), { secret: true });
      }, showProgress);
    }),
  );
}

function addExpectations(command: Command): Command {
  return command
    .option("--key <name>", "refuse a file under any other key")
    .option("--dataset <name>", "refuse a file of any other dataset")
    .option("--writer <name>", "refuse a file by any other writer");
}

function parseRange(text: string): [number, number] {
  const [, start, end] = /^(\d*):(\d*)$/.exec(text) ?? [];
  const range: [number, number] = [Number(start), end === "" ? Number.POSITIVE_INFINITY : Number(end)];
  if (!(range[0] <= range[1]))
    throw new InvalidArgumentError("It must be A:B in whole numbers, with A ≤ B. Either may be left out.");
  return range;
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
