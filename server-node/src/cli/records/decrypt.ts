import { type DecryptOptions, inspectHeader, type Keymoot, KeymootError, type Records } from "@keymoot/sdk";
import { describeLosses, hasCode } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { expandPrefixes, openRanges } from "../input.ts";
import { writeOutput } from "../output.ts";
import { nameOf, refuseOverwritingInput } from "../place.ts";
import { type Progress, withProgress } from "../progress.ts";
import { notice } from "../report.ts";
import { withClient } from "../setting.ts";
import { parseWindow, type SelectionFlags } from "../window.ts";
import { Joiner } from "./joiner.ts";
import { recordThreads } from "./threads.ts";

export interface Expectations {
  key?: string;
  dataset?: string;
  writer?: string;
}

interface DecryptFlags extends SelectionFlags, Expectations {
  output?: string;
  salvage?: boolean;
  verbatim?: boolean;
  reason?: string;
}

type Options = DecryptOptions & { key?: string; verbatim?: boolean };

export async function decrypt(args: string[], flags: DecryptFlags, command: Command): Promise<void> {
  const { output, key, range, dataset, writer, salvage, verbatim, reason } = flags;
  const options = { ...(await parseWindow(flags)), key, range, dataset, writer, salvage, verbatim, reason };
  const paths = args.length === 0 ? ["-"] : await expandPrefixes(args);
  if (range && paths.length > 1)
    throw new KeymootError(
      "INVALID_INPUT",
      "--range counts within one file. Across many, use --from and --to",
    );
  for (const path of paths) refuseOverwritingInput(path, output);

  const notices: string[] = [];
  try {
    await withClient(
      command,
      (kms) =>
        withProgress(output, (report) =>
          writeOutput(output, readFiles(kms, paths, options, report, notices), { secret: true }),
        ),
      recordThreads(...args, output),
    );
  } finally {
    for (const text of notices) notice(text);
  }
}

/** The output: the selected records of each file in turn. */
async function* readFiles(
  kms: Keymoot,
  paths: string[],
  options: Options,
  report: (progress: Progress) => void,
  notices: string[],
): AsyncGenerator<Uint8Array> {
  const many = paths.length > 1;
  const joiner = new Joiner();
  let withheld: KeymootError | undefined;
  let [records, filesRead] = [0, 0];

  for (const [index, path] of paths.entries()) {
    const name = nameOf(path);
    const isLast = index === paths.length - 1;
    const batches = readFile(kms, path, {
      ...options,
      // Only if no file has a selected record does a header row alone cost a request.
      skipEmpty: !isLast || filesRead > 0,
      onProgress: ({ bytes, totalBytes }) =>
        report({ records, fraction: (index + bytes / totalBytes) / paths.length }),
      onSalvaged: (losses) => notices.push(`salvaged ${name}: ${describeLosses(losses)}`),
    });
    let started = false;
    try {
      for await (const { preamble, data, ends } of batches) {
        if (!started && (ends.length > 0 || (isLast && filesRead === 0))) {
          started = true;
          filesRead++;
          yield options.verbatim ? preamble : joiner.start(preamble);
        }
        records += ends.length;
        joiner.wrote(data);
        yield data;
      }
    } catch (error) {
      if (!(error instanceof KeymootError)) throw error;
      const named = many && !error.message.startsWith(`cannot read ${name}`);
      const failure = named
        ? KeymootError.from({ ...error.toJSON(), message: `${name}: ${error.message}` })
        : error;
      if (error.code !== "WITHHELD") throw failure;
      // The files after it still have records to give.
      if (withheld) notices.push(withheld.message);
      withheld = failure;
    }
  }
  if (withheld) throw withheld;
}

async function* readFile(kms: Keymoot, path: string, options: Options): AsyncGenerator<Records> {
  const { source, close } = await openRanges(path);
  try {
    const header = await inspectHeader(source);
    try {
      yield* kms
        .records(options.key ?? header.key.name)
        .decrypt(source, options)
        .batches();
    } catch (error) {
      if (options.salvage || !hasCode(error, "DAMAGED_DATA")) throw error;
      throw new KeymootError("DAMAGED_DATA", `${error.message}. --salvage reads the batches that are whole`);
    }
  } finally {
    await close();
  }
}
