import { fstatSync } from "node:fs";
import { type FileHandle, mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KeymootError, openUrl, type RangeSource } from "@keymoot/sdk";
import { own } from "@keymoot/sdk/internal";
import { pMapIterable } from "p-map";
import { isStdio, kindOf } from "./place.ts";
import { cannotRead, systemMessage } from "./text-file.ts";

export interface Input {
  /** Absent for a pipe. */
  size?: number;
  chunks: AsyncIterable<Uint8Array>;
}

/** An object is streamed as ranges of this size, so that each can be tried again. */
const RANGE_BYTES = 4 << 20;

/** A file, a URL, an S3 object or stdin, as a stream. */
export async function openStream(path: string | undefined): Promise<Input> {
  if (isStdio(path)) return { chunks: stdin() };
  const object = await openObject(path);
  if (object) return { size: object.size, chunks: chunksOf(object) };
  const { file, size } = await openPath(path);
  return { size, chunks: owning(file.createReadStream({ highWaterMark: 512 << 10 })) };
}

/** All of a small input. `what` and `hint` go in the error for one that is not small. */
export async function readWhole(
  path: string | undefined,
  limit: number,
  what: string,
  hint = "",
): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (await openStream(path)).chunks) {
    size += chunk.length;
    if (size > limit)
      throw new KeymootError("LIMIT_EXCEEDED", `${what} is over the limit of ${limit} bytes${hint}`);
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

/** Lends out an encrypted file for reading by range. */
export async function withRanges<T>(
  path: string | undefined,
  use: (source: RangeSource) => Promise<T>,
): Promise<T> {
  const { source, close } = await openRanges(path);
  try {
    return await use(source);
  } finally {
    await close();
  }
}

/** A pipe is first copied to a temporary file, because the manifest comes last and is checked first. */
export async function openRanges(
  path: string | undefined,
): Promise<{ source: RangeSource; close(): Promise<void> }> {
  if (isStdio(path) && process.stdin.isTTY)
    throw new KeymootError("INVALID_INPUT", "name an encrypted file, or pipe one in");
  const object = isStdio(path) ? undefined : await openObject(path);
  if (object) return { source: object, close: async () => {} };
  const opened = isStdio(path) ? undefined : await openPath(path);
  const file =
    opened?.size === undefined ? await spool(opened?.file.createReadStream() ?? stdin()) : opened.file;
  const read = async (position: number, length: number): Promise<Uint8Array> => {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(length), 0, length, position);
    return own(buffer.subarray(0, bytesRead));
  };
  return { source: { size: (await file.stat()).size, read }, close: () => file.close() };
}

/** The arguments, with each S3 prefix replaced by the objects under it. */
export async function expandPrefixes(paths: string[]): Promise<string[]> {
  const lists: string[][] = [];
  for (const path of paths)
    lists.push(kindOf(path) === "s3" ? await (await import("./s3/read.ts")).expand(path) : [path]);
  return lists.flat();
}

/** Node would read a directory as an empty input. */
function stdin(): AsyncIterable<Uint8Array> {
  if (fstatSync(0).isDirectory()) throw cannotRead("stdin", "it is a directory");
  return process.stdin;
}

async function openObject(path: string): Promise<RangeSource | undefined> {
  const kind = kindOf(path);
  if (kind === "s3") return (await import("./s3/read.ts")).openObject(path);
  return kind === "url" ? openUrl(path) : undefined;
}

/** A file stream gives each chunk a buffer of its own. */
async function* owning(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) yield own(chunk);
}

function chunksOf({ size, read }: RangeSource): AsyncIterable<Uint8Array> {
  const offsets = Array.from({ length: Math.ceil(size / RANGE_BYTES) }, (_, i) => i * RANGE_BYTES);
  return pMapIterable(offsets, (offset) => read(offset, Math.min(RANGE_BYTES, size - offset)), {
    concurrency: 2,
  });
}

async function openPath(path: string): Promise<{ file: FileHandle; size?: number }> {
  const file = await open(path).catch((error: unknown) => {
    throw cannotRead(path, error);
  });
  const stats = await file.stat();
  if (!stats.isDirectory()) return { file, size: stats.isFile() ? stats.size : undefined };
  await file.close();
  throw cannotRead(path, "it is a directory");
}

/** The copy has no name, so it goes away however the process ends. */
async function spool(chunks: AsyncIterable<Uint8Array>): Promise<FileHandle> {
  try {
    const folder = await mkdtemp(join(tmpdir(), "keymoot-"));
    const file = await open(join(folder, "input"), "w+", 0o600);
    await rm(folder, { recursive: true });
    await file.writeFile(chunks as never);
    return file;
  } catch (error) {
    throw new Error(
      `cannot copy the input into ${tmpdir()}: ${systemMessage(error)}. Name a file, or set TMPDIR`,
    );
  }
}
