// Parsers for the options that several commands share.

import { KeymootError } from "@keymoot/sdk";
import { messageOf } from "@keymoot/sdk/internal";
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseTime } from "../formats/time.ts";

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

export function labelOption(description: string): Option {
  return new Option("--label <name=value>", `${description} (repeatable)`).argParser(
    (text, labels?: Record<string, string>) => {
      const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
      if (name === undefined) throw new InvalidArgumentError("It must be NAME=VALUE.");
      if (labels && Object.hasOwn(labels, name)) throw new InvalidArgumentError("That label is given twice.");
      return { ...labels, [name]: value };
    },
  );
}

export function reasonOption(): Option {
  return new Option("--reason <text>", "why you are asking, for the audit log");
}

export interface WindowFlags {
  from?: string;
  to?: string;
  tz?: string;
}

export function addWindowOptions(command: Command, what: string): Command {
  return command
    .option("--from <time>", `${what} from this time on, such as 2026-03-01T14:00Z`)
    .option("--to <time>", `${what} before this time`)
    .option("--tz <zone>", "the zone of times that have none, such as UTC or Europe/Paris");
}

export function parseWindow(flags: WindowFlags): { from?: number; to?: number } {
  const [from, to] = (["from", "to"] as const).map((end) => {
    const text = flags[end];
    try {
      return text === undefined ? undefined : parseTime(text, flags.tz);
    } catch (error) {
      throw new KeymootError("INVALID_INPUT", `--${end}: ${messageOf(error)}`);
    }
  });
  if (from !== undefined && to !== undefined && from > to)
    throw new KeymootError("INVALID_INPUT", "--from is later than --to");
  return { from, to };
}

export function rangeOption(): Option {
  return new Option("--range <a:b>", "only records a to b-1, counted from 0")
    .argParser(parseRange)
    .conflicts(["from", "to"]);
}

function parseRange(text: string): [number, number] {
  const [, start, end] = /^(\d*):(\d*)$/.exec(text) ?? [];
  const range: [number, number] = [Number(start), end === "" ? Number.POSITIVE_INFINITY : Number(end)];
  if (!(range[0] <= range[1]))
    throw new InvalidArgumentError("It must be A:B in whole numbers, with A ≤ B. Either may be left out.");
  return range;
}

/** For an option that takes several, or is repeated. */
export function wholeNumbers(text: string, others: number[] = []): number[] {
  return [...others, wholeNumber(text)];
}
