// The small text files that commands are given: descriptions, identities, orders, policies.

import { readFileSync } from "node:fs";
import { KeymootError } from "@keymoot/sdk";
import { messageOf, parseJson } from "@keymoot/sdk/internal";

export const SECRET_PREFIX = "keymoot-secret-";

export function readText(file: string, hint = ""): string {
  return read(file, file, hint);
}

/** As `readText`, but `-` is stdin. */
export function readTextOrStdin(file: string): string {
  // By its descriptor, since /dev/stdin cannot be opened where a parent process made it a socket.
  return file === "-" ? read(0, "stdin") : readText(file);
}

export function readJson(file: string): unknown {
  return parseJson(file, readText(file));
}

export function cannotRead(file: string, error: unknown, hint = ""): KeymootError {
  const message = file.includes(SECRET_PREFIX)
    ? "an identity's secret was given in place of the name of a file"
    : `cannot read ${file}: ${systemMessage(error)}${hint}`;
  return new KeymootError("INVALID_INPUT", message);
}

/** "no such file or directory", without Node's code in front and its path behind. */
export function systemMessage(error: unknown): string {
  return messageOf(error).replace(/^E[A-Z]+: ([^,]+).*$/s, "$1");
}

function read(source: string | number, name: string, hint = ""): string {
  try {
    // A name in a policy that lost its accents would silently match nothing.
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(source));
  } catch (error) {
    const undecodable = (error as NodeJS.ErrnoException).code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    throw undecodable ? cannotRead(name, "it is not text in UTF-8") : cannotRead(name, error, hint);
  }
}
