// What an argument that names an input or an output stands for.

import { type BigIntStats, fstatSync, statSync } from "node:fs";
import { KeymootError } from "@keymoot/sdk";
import { nameOfUrl } from "@keymoot/sdk/internal";

/** Whether it is stdin, for an input, or stdout, for an output. */
export function isStdio(path: string | undefined): path is undefined | "-" {
  return path === undefined || path === "-";
}

export function kindOf(path: string | undefined): "stream" | "file" | "url" | "s3" {
  if (isStdio(path)) return "stream";
  // Loose, so that a mistyped URL is never quoted as the name of a missing file.
  const scheme = /^[\s"']*([a-z][a-z\d+]*)(?::\/\/|(?<=https?):)/i.exec(path)?.[1]?.toLowerCase();
  if (scheme === undefined) return "file";
  if (scheme === "s3") return "s3";
  if (scheme === "http" || scheme === "https") return "url";
  throw new KeymootError(
    "INVALID_INPUT",
    `${scheme}:// is not supported: give a file, an http(s) URL or s3://`,
  );
}

/** For messages. A URL's query may be a credential, and is left out. */
export function nameOf(path: string | undefined): string {
  if (isStdio(path)) return "stdin";
  return kindOf(path) === "url" ? nameOfUrl(path) : path;
}

export function isTerminal(output: string | undefined): boolean {
  return isStdio(output) && Boolean(process.stdout.isTTY);
}

export function refuseTerminal(output: string | undefined): void {
  if (isTerminal(output))
    throw new KeymootError("INVALID_INPUT", "the output is binary: give -o FILE, or a pipe");
}

/** Replacing a file with a range of itself would lose the rest, and appending to it might never end. */
export function refuseOverwritingInput(input: string | undefined, output: string | undefined): void {
  if (isSameFile(input, output) || (input === output && kindOf(output) === "s3")) {
    const name = isStdio(output) ? "stdout" : output;
    throw new KeymootError("INVALID_INPUT", `${name} is the input: write to another file`);
  }
}

/** By whatever name, link or redirection. */
export function isSameFile(input: string | undefined, output: string | undefined): boolean {
  const [from, to] = [statOf(input, 0), statOf(output, 1)];
  return from?.isFile() === true && from.ino === to?.ino && from.dev === to.dev;
}

function statOf(path: string | undefined, stream: number): BigIntStats | undefined {
  try {
    return isStdio(path) ? fstatSync(stream, { bigint: true }) : statSync(path, { bigint: true });
  } catch {
    // Reading or writing it will say what is wrong.
    return undefined;
  }
}
