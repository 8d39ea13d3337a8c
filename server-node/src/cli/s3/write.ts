// The AWS SDK's own uploader makes a new buffer for each part, and its dead ones alone take the command
// past its bound on memory. This fills two buffers in turn.

import { addAbortSignal, PassThrough, Readable } from "node:stream";
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  PutObjectCommand,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import { KeymootError } from "@keymoot/sdk";
import { messageOf, release } from "@keymoot/sdk/internal";
import type { Chunks, OutputOptions } from "../output.ts";
import { notice } from "../report.ts";
import { client, failure, objectAt, statusOf } from "./client.ts";

const MIN_PART_BYTES = 8 << 20;
const MAX_PARTS = 10_000;

/** The object appears whole or not at all. If `chunks` fails or `signal` aborts, its parts are deleted. */
export async function writeObject(
  url: string,
  chunks: Chunks,
  { exclusive, sizeHint = 0, signal }: OutputOptions & { signal: AbortSignal },
): Promise<void> {
  const object = objectAt(url);
  const IfNoneMatch = exclusive ? "*" : undefined;
  const explain = (error: unknown): never => {
    throw statusOf(error) === 412
      ? new KeymootError("CONFLICT", `${url} exists already`)
      : failure("write", url, error);
  };
  const partSize = Math.max(MIN_PART_BYTES, Math.ceil((2 * sizeHint) / MAX_PARTS));
  const summed = (await client.config.requestChecksumCalculation()) === "WHEN_SUPPORTED";
  const ChecksumAlgorithm = summed ? "CRC32" : undefined;
  const Parts: CompletedPart[] = [];
  let UploadId: string | undefined;
  let sending: Promise<void> = Promise.resolve();

  const send = async (Body: Buffer): Promise<void> => {
    const PartNumber = Parts.length + 1;
    if (PartNumber > MAX_PARTS)
      throw new KeymootError("LIMIT_EXCEEDED", `${url} is over the limit of ${MAX_PARTS * partSize} bytes`);
    UploadId ??= (await client.send(new CreateMultipartUploadCommand({ ...object, ChecksumAlgorithm })))
      .UploadId;
    const part = await client.send(
      new UploadPartCommand({ ...object, ChecksumAlgorithm, UploadId, PartNumber, Body }),
    );
    Parts.push({ PartNumber, ETag: part.ETag, ChecksumCRC32: part.ChecksumCRC32 });
  };

  try {
    for await (const part of inParts(chunks, partSize, signal)) {
      await sending;
      signal.throwIfAborted();
      if (UploadId === undefined && part.length < partSize) {
        await client.send(new PutObjectCommand({ ...object, IfNoneMatch, Body: part })).catch(explain);
        return;
      }
      sending = part.length > 0 ? send(part).catch(explain) : sending;
      // A failure is met at the next `await sending`.
      sending.catch(() => {});
    }
    await sending;
    signal.throwIfAborted();
    const whole = { ...object, UploadId, IfNoneMatch, MultipartUpload: { Parts } };
    await client.send(new CompleteMultipartUploadCommand(whole)).catch(explain);
  } catch (error) {
    // A part that is still on its way could outlive the abort.
    await Promise.allSettled([sending]);
    if (UploadId !== undefined) {
      await client.send(new AbortMultipartUploadCommand({ ...object, UploadId })).catch((cause) => {
        notice(
          `the parts of upload ${UploadId} could not be deleted: ${messageOf(failure("write", url, cause))}`,
        );
      });
    }
    throw error;
  }
}

/** Full parts, and then a shorter one. Each stays as it is until the second after it is asked for. */
async function* inParts(chunks: Chunks, size: number, signal: AbortSignal): AsyncGenerator<Buffer> {
  let [part, spare] = [Buffer.allocUnsafeSlow(size), Buffer.allocUnsafeSlow(size)];
  let filled = 0;
  // Through a second stream, so that an abort does not wait for a source that is idle.
  const stream = addAbortSignal(signal, new PassThrough({ objectMode: true, highWaterMark: 1 }));
  Readable.from(chunks, { highWaterMark: 1 })
    .on("error", (error) => stream.destroy(error))
    .pipe(stream);
  for await (const chunk of stream as AsyncIterable<Uint8Array | string>) {
    for (let rest = typeof chunk === "string" ? Buffer.from(chunk) : chunk; rest.length > 0; ) {
      const count = Math.min(rest.length, size - filled);
      part.set(rest.subarray(0, count), filled);
      [rest, filled] = [rest.subarray(count), filled + count];
      if (filled < size) break;
      yield part;
      [part, spare, filled] = [spare, part, 0];
    }
    release(chunk);
  }
  yield part.subarray(0, filled);
}
