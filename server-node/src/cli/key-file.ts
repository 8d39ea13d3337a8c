import { existsSync } from "node:fs";
import { KeymootError } from "@keymoot/sdk";
import { Option } from "commander";
import { parseHex } from "./hex.ts";
import { nameOf } from "./place.ts";
import { readTextOrStdin } from "./text-file.ts";

export function hexFileOption(): Option {
  return new Option("--hex-file <file>", "the secret key to import, in hexadecimal; - for stdin");
}

/** A secret key never appears in an error, even if it was given in place of a file's name. */
export function readKeyFile(file: string): Uint8Array {
  if (/[\da-f]{32}/i.test(file.replace(/[\s:]/g, "")) && !existsSync(file))
    throw new KeymootError("INVALID_INPUT", "--hex-file takes the name of a file that exists, not the key");
  const digits = readTextOrStdin(file)
    .replace(/[\s:]+/g, "")
    .replace(/^0x/i, "");
  const key = parseHex(digits);
  if (key?.length) return key;
  throw new KeymootError("INVALID_INPUT", `${nameOf(file)} does not hold a key in hexadecimal`);
}
