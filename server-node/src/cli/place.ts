// What an argument that names an input or an output stands for.

import { KeymootError } from "@keymoot/sdk";
import { nameOfUrl } from "@keymoot/sdk/internal";

export function isStdin(path: string | undefined): path is undefined | "-" {
  return path === undefined || path === "-";
}

export function kindOf(path: string | undefined): "stream" | "file" | "url" | "s3" {
  if (isStdin(path)) return "stream";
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
  if (isStdin(path)) return "stdin";
  return kindOf(path) === "url" ? nameOfUrl(path) : path;
}
