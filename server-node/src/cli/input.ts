import { fstatSync, statSync } from "node:fs";
import { type FileHandle, mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KeymootError, type RangeSource } from "@keymoot/sdk";
import { cannotRead } from "./setting.ts";

export interface Input {
  /** Absent for a pipe. */
  size?: number;
  chunks: AsyncIterable<Uint8Array>;
}

export function isStdin(path: string | undefined): path is undefined | "-" {
  return path === undefined || path === "-";
}

/** A file, or stdin, as a stream. */
export async function openStream(path: string | undefined): Promise<Input> {
  if (isStdin(path)) return { chunks: process.stdin };
  const { file, size } = await openPath(path);
  return { size, chunks: file.createReadStream({ highWaterMark: 256 << 10 }) };
}

/**
 * Lends out an encrypted file for reading by range. A pipe is first copied to a temporary file,
 * because the manifest comes last and is checked first.
 */
export async function withRanges<T>(
  path: string | undefined,
  use: (source: RangeSource) => Promise<T>,
): Promise<T> {
  if (isStdin(path) && process.stdin.isTTY)
    throw new KeymootError("INVALID_INPUT", "name an encrypted file, or pipe one in");
  const opened = isStdin(path) ? undefined : await openPath(path);
  const file =
    opened?.size === undefined ? await spool(opened?.file.createReadStream() ?? process.stdin) : opened.file;
  try {
    const read = async (position: number, length: number): Promise<Uint8Array> => {
      const { buffer, bytesRead } = await file.read(new Uint8Array(length), 0, length, position);
      return buffer.subarray(0, bytesRead);
    };
    return await use({ size: (await file.stat()).size, read });
  } finally {
    await file.close();
  }
}

/** Replacing a file with a range of itself, say, would lose the rest. */
export function refuseOverwritingInput(input: string | undefined, output: string | undefined): void {
  const from = isStdin(input) ? fstatSync(0) : statSync(input, { throwIfNoEntry: false });
  const to = isStdin(output) ? undefined : statSync(output, { throwIfNoEntry: false });
  if (from?.isFile() && from.ino === to?.ino && from.dev === to.dev) {
    throw new KeymootError("INVALID_INPUT", `${output} is the input: write to another file`);
  }
}

async function openPath(path: string): Promise<{ file: FileHandle; size?: number }> {
  const file = await open(path).catch((error: unknown) => {
    throw cannotRead(path, error);
  });
  const stats = await file.stat();
  if (stats.isDirectory()) throw cannotRead(path, "it is a directory");
  return { file, size: stats.isFile() ? stats.size : undefined };
}

/** The copy has no name, so it goes away however the process ends. */
async function spool(chunks: AsyncIterable<Uint8Array>): Promise<FileHandle> {
  const folder = await mkdtemp(join(tmpdir(), "keymoot-"));
  const file = await open(join(folder, "input"), "w+", 0o600);
  await rm(folder, { recursive: true });
  await file.writeFile(chunks as never);
  return file;
}
