import { existsSync, readFileSync } from "node:fs";
import { KeymootError } from "@keymoot/sdk";
import { Option } from "commander";
import { readText } from "./setting.ts";

export function hexFileOption(): Option {
  return new Option("--hex-file <file>", "the secret key to import, in hexadecimal; - for stdin");
}

/** A secret key never appears in an error, even if it was given in place of a file's name. */
export function readKeyFile(file: string): Uint8Array {
  if (/[\da-f]{32}/i.test(file.replace(/[\s:]/g, "")) && !existsSync(file))
    throw new KeymootError("INVALID_INPUT", "--hex-file takes the name of a file that exists, not the key");
  // By its descriptor, since /dev/stdin cannot be opened where a parent process made it a socket.
  const digits = (file === "-" ? readFileSync(0, "utf8") : readText(file))
    .trim()
    .replace(/^0x/i, "")
    .replace(/[\s:]+/g, "");
  if (!/^([\da-f]{2})+$/i.test(digits))
    throw new KeymootError(
      "INVALID_INPUT",
      `${file === "-" ? "stdin" : file} does not hold a key in hexadecimal`,
    );
  return Buffer.from(digits, "hex");
}
