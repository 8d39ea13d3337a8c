import { KeymootError, type Scheme } from "@keymoot/sdk";
import { fileIsFull, wasm } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { type Format, formatOf, readRecords } from "../../formats/index.ts";
import { openStream } from "../input.ts";
import { writeOutput } from "../output.ts";
import { nameOf, refuseOverwritingInput, refuseTerminal } from "../place.ts";
import { withProgress } from "../progress.ts";
import { withClient } from "../setting.ts";
import { recordThreads } from "./threads.ts";

/** Of the time that a record may wait, this much goes to waiting for blank lines behind it. */
const HOLD_SHARE = 0.25;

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
  /** In milliseconds, and 0 for never. */
  flush: number;
  maxBatches?: number;
  reason?: string;
}

export async function encrypt(
  path: string | undefined,
  flags: EncryptFlags,
  command: Command,
): Promise<void> {
  const {
    output,
    key,
    timeField,
    tz: zone,
    label: labels,
    scheme,
    grain,
    dataset,
    maxBatches,
    reason,
  } = flags;
  const format = flags.format ?? formatOf(nameOf(path));
  if (timeField !== undefined && !format)
    throw new KeymootError("INVALID_INPUT", "--time-field needs --format csv or --format ndjson here");
  if (zone !== undefined && timeField === undefined)
    throw new KeymootError("INVALID_INPUT", "--tz needs --time-field");
  refuseTerminal(output);
  refuseOverwritingInput(path, output);

  await withClient(
    command,
    async (kms) => {
      const { chunks, size } = await openStream(path);
      const waitMs = size === undefined ? flags.flush : 0;
      const { preamble, records } = await readRecords(chunks, {
        format: format ?? "lines",
        timeField,
        zone,
        maxRecordBytes: wasm.maxRecordBytes(),
        reuse: true,
        holdMs: Math.min(waitMs * HOLD_SHARE, 60_000) || undefined,
      });
      const read = { records: 0, bytes: 0 };
      let full: KeymootError | undefined;
      await withProgress(output, (report) => {
        const pieces = kms.records(key).encryptGroups(records, {
          ...{ preamble, scheme, grain, dataset, labels, maxBatches, reason },
          flushMs: waitMs * (1 - HOLD_SHARE),
          encode({ data }) {
            read.records++;
            read.bytes += data.length;
            return data;
          },
          time: timeField === undefined ? undefined : ({ time }) => Number(time),
          // Reading runs ahead of sealing, so count only the share of it that is done.
          onProgress: ({ records }) =>
            report({ records, fraction: size && (read.bytes / size) * (records / read.records) }),
          // Reported once the output is in place, since an error before that would discard it.
          onFull(records) {
            full = fileIsFull(records);
          },
        });
        return writeOutput(output, pieces, { sizeHint: size });
      });
      if (full) throw full;
    },
    recordThreads(path, output),
  );
}
