import { randomBytes } from "node:crypto";
import { createWriteStream, rmSync } from "node:fs";
import { link, open, realpath, rename, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { KeymootError } from "@keymoot/sdk";
import { release } from "@keymoot/sdk/internal";
import { isStdio, kindOf } from "./place.ts";
import { systemMessage } from "./text-file.ts";

export type Chunks = Iterable<Uint8Array | string> | AsyncIterable<Uint8Array | string>;

export interface OutputOptions {
  /** Only the owner may read the file. */
  secret?: boolean;
  /** A file that is there already is an error. */
  exclusive?: boolean;
  /** A guess at the size, by which an upload chooses the size of its parts. */
  sizeHint?: number;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Writes to stdout, or to a file or an S3 object that appears whole or not at all. */
export async function writeOutput(
  path: string | undefined,
  chunks: Chunks,
  options: OutputOptions = {},
): Promise<void> {
  // Where the shell has redirected it, /dev/stdout leads to a file that is not ours to replace.
  if (isStdio(path) || path === "/dev/stdout") return toStdout(chunks);
  const kind = kindOf(path);
  if (kind === "s3") return upload(path, chunks, options);
  if (kind === "url")
    throw new KeymootError("INVALID_INPUT", "an http(s) URL cannot be written: give a file or s3://");
  try {
    const existing = await stat(path).catch(() => undefined);
    // A device or a pipe cannot be replaced.
    if (existing && !existing.isFile()) await pipeline(chunks, createWriteStream(path));
    else if (existing) await replace(await realpath(path), chunks, options, existing.mode);
    else await replace(path, chunks, options);
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    if (code === "EEXIST") throw new KeymootError("CONFLICT", `${path} exists already`);
    throw syscall && syscall !== "read" ? new Error(`cannot write ${path}: ${systemMessage(error)}`) : error;
  }
}

/** Gives the text that it wrote. */
export async function writeJson(path: string, value: unknown, options?: OutputOptions): Promise<string> {
  const text = `${JSON.stringify(value, null, 2)}\n`;
  await writeOutput(path, [text], options);
  return text;
}

async function toStdout(chunks: Chunks): Promise<void> {
  // A reader that has seen enough, such as `head`, is no failure.
  const endQuietly = ({ code }: NodeJS.ErrnoException): void => {
    if (code === "EPIPE") process.exit(0);
  };
  process.stdout.on("error", endQuietly);
  try {
    for await (const chunk of chunks) {
      if (!process.stdout.write(chunk, () => release(chunk)))
        await new Promise((resolve) => process.stdout.once("drain", resolve));
    }
  } finally {
    process.stdout.off("error", endQuietly);
  }
}

/** The first signal ends the process only once the parts so far are deleted. A second does so at once. */
async function upload(url: string, chunks: Chunks, options: OutputOptions): Promise<void> {
  const { writeObject } = await import("./s3/write.ts");
  const interruption = new AbortController();
  const stopListening = (): void => {
    for (const signal of SIGNALS) process.off(signal, interrupted);
  };
  const interrupted = (signal: NodeJS.Signals): void => {
    stopListening();
    interruption.abort(signal);
  };
  for (const signal of SIGNALS) process.on(signal, interrupted);
  try {
    await writeObject(url, chunks, { ...options, signal: interruption.signal });
  } finally {
    stopListening();
    if (interruption.signal.aborted) process.kill(process.pid, interruption.signal.reason);
  }
}

async function replace(
  path: string,
  chunks: Chunks,
  { secret, exclusive }: OutputOptions,
  oldMode = 0o666,
): Promise<void> {
  const temporary = join(
    dirname(path),
    `.${basename(path).slice(0, 50)}.${randomBytes(6).toString("hex")}.part`,
  );
  const discard = (): void => rmSync(temporary, { force: true });
  const interrupted = (signal: NodeJS.Signals): void => {
    discard();
    process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.once(signal, interrupted);
  process.once("exit", discard);
  try {
    const file = await open(temporary, "wx", oldMode & (secret ? 0o600 : 0o666));
    try {
      await file.writeFile(releasing(chunks) as never);
      await file.sync();
    } finally {
      await file.close();
    }
    await (exclusive ? link : rename)(temporary, path);
  } finally {
    discard();
    for (const signal of SIGNALS) process.off(signal, interrupted);
    process.off("exit", discard);
  }
}

/** For a consumer that is done with each chunk when it asks for the next. */
async function* releasing(chunks: Chunks): AsyncGenerator<Uint8Array | string> {
  for await (const chunk of chunks) {
    yield chunk;
    release(chunk);
  }
}
