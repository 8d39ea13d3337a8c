// The options that choose records, or accesses, by time or by number.

import { KeymootError } from "@keymoot/sdk";
import { messageOf } from "@keymoot/sdk/internal";
import { type Command, InvalidArgumentError, Option } from "commander";

export interface WindowFlags {
  from?: string;
  to?: string;
  tz?: string;
}

export interface SelectionFlags extends WindowFlags {
  range?: [number, number];
}

export function zoneOption(): Option {
  return new Option("--tz <zone>", "the zone of times that have none, such as UTC or Europe/Paris");
}

export function addWindowOptions(command: Command, what: string): Command {
  return command
    .option("--from <time>", `${what} from this time on, such as 2026-03-01T14:00Z`)
    .option("--to <time>", `${what} before this time`)
    .addOption(zoneOption());
}

export function addSelectionOptions(command: Command): Command {
  return addWindowOptions(command, "only records").addOption(
    new Option("--range <a:b>", "only records a to b-1, counted from 0")
      .argParser(parseRange)
      .conflicts(["from", "to"]),
  );
}

export async function parseWindow(flags: WindowFlags): Promise<{ from?: number; to?: number }> {
  const [from, to] = [await parseEnd(flags, "from"), await parseEnd(flags, "to")];
  if (from !== undefined && to !== undefined && from > to)
    throw new KeymootError("INVALID_INPUT", "--from is later than --to");
  return { from, to };
}

async function parseEnd(flags: WindowFlags, end: "from" | "to"): Promise<number | undefined> {
  const text = flags[end];
  if (text === undefined) return undefined;
  // Loaded on demand, so that commands which are given no time start without the calendar.
  const { parseTime } = await import("../formats/time.ts");
  try {
    return parseTime(text, flags.tz);
  } catch (error) {
    throw new KeymootError("INVALID_INPUT", `--${end}: ${messageOf(error)}`);
  }
}

function parseRange(text: string): [number, number] {
  const [, start, end] = /^(\d*):(\d*)$/.exec(text) ?? [];
  const range: [number, number] = [Number(start), end === "" ? Number.POSITIVE_INFINITY : Number(end)];
  if (!(range[0] <= range[1]))
    throw new InvalidArgumentError("It must be A:B in whole numbers, with A ≤ B. Either may be left out.");
  return range;
}
