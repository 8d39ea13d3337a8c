// Parsers for the options that several commands share.

import { KeymootError } from "@keymoot/sdk";
import { InvalidArgumentError, Option } from "commander";
import { kindOf } from "./place.ts";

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

export function outputOption(): Option {
  return new Option("-o, --output <file>", "a file or s3:// object (default: stdout)");
}

export function keyVersionOption(description = "by default, the latest"): Option {
  return new Option("--key-version <n>", description).argParser(wholeNumber);
}

/** For an option that names a file which is kept and read back, so that stdout or S3 would not do. */
export function localFileOption(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.argParser((path) => {
    // Commander's own error would quote the argument, and a URL may hold a credential.
    if (kindOf(path) !== "file") throw new KeymootError("INVALID_INPUT", `${option.long} must name a file`);
    return path;
  });
}

/** For an option that is repeated. */
export function collect(text: string, others: string[] = []): string[] {
  return [...others, text];
}

/** For an option that takes several, or is repeated. */
export function wholeNumbers(text: string, others: number[] = []): number[] {
  return [...others, wholeNumber(text)];
}
