// Objects in S3 and its kin. Import this on demand only: the AWS SDK is slow to load.

import { addAbortSignal, PassThrough, Readable } from "node:stream";
import {
  GetObjectCommand,
  HeadObjectCommand,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { KeymootError, type RangeSource } from "@keymoot/sdk";
import { STORAGE_RETRIES, STORAGE_SILENCE_MS } from "@keymoot/sdk/internal";
import pRetry from "p-retry";
import type { Chunks, OutputOptions } from "./output.ts";

const MIN_PART_BYTES = 8 << 20;
const MAX_PARTS = 10_000;

// The notice is about later releases of the AWS SDK than the one that package.json pins.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

const client = new S3Client({
  followRegionRedirects: true,
  // Few servers but Amazon's have a host name for each bucket.
  forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL),
  requestHandler: { connectionTimeout: STORAGE_SILENCE_MS, socketTimeout: STORAGE_SILENCE_MS },
});

/** Every read is of the version that was there at first. */
export async function openObject(url: string): Promise<RangeSource> {
  const object = objectAt(url);
  const { ContentLength: size = 0, ETag } = await client
    .send(new HeadObjectCommand(object))
    .catch((error) => {
      throw failure("read", url, error);
    });
  const changed = (): KeymootError =>
    new KeymootError("CONFLICT", `cannot read ${url}: it changed while it was being read`);

  const get = async (offset: number, length: number): Promise<Uint8Array> => {
    const Range = `bytes=${offset}-${offset + length - 1}`;
    const answer = await client
      .send(new GetObjectCommand({ ...object, Range, IfMatch: ETag }))
      .catch((error) => {
        throw [404, 412, 416].includes(statusOf(error) ?? 0) ? changed() : failure("read", url, error);
      });
    const body = answer.Body as Readable;
    if (answer.ETag !== ETag || answer.ContentLength !== length) {
      body.destroy();
      if (answer.ETag !== ETag) throw changed();
      throw new KeymootError("INVALID_INPUT", `cannot read ${url}: the server ignores Range requests`);
    }
    const bytes = Buffer.allocUnsafeSlow(length);
    let filled = 0;
    for await (const chunk of body) filled += (chunk as Buffer).copy(bytes, filled);
    return bytes.subarray(0, filled);
  };
  // The AWS SDK tries a request again, but not a body that breaks off.
  const retries = {
    ...STORAGE_RETRIES,
    shouldRetry: ({ error }: { error: Error }) => !(error instanceof KeymootError),
  };
  return {
    size,
    read: (offset, length) =>
      pRetry(() => get(offset, length), retries).catch((error) => {
        throw failure("read", url, error);
      }),
  };
}

/** The objects under a prefix, in the order of their keys, or else the URL itself. */
export async function expand(url: string): Promise<string[]> {
  const { Bucket, Key: Prefix } = parse(url);
  if (!isPrefix(Prefix)) return [url];
  const urls: string[] = [];
  try {
    for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix })) {
      // Folder markers, and the likes of _SUCCESS, by which other tools keep their books.
      const keys = Contents.flatMap(({ Key = "" }) => (/(^|\/)([_.][^/]*)?$/.test(Key) ? [] : Key));
      urls.push(...keys.map((key) => `s3://${Bucket}/${key}`));
    }
  } catch (error) {
    throw failure("list", url, error);
  }
  if (urls.length === 0) throw new KeymootError("INVALID_INPUT", `there is no object under ${url}`);
  return urls;
}

/** The object appears whole or not at all. If `chunks` fails or `signal` aborts, its parts are deleted. */
export async function writeObject(
  url: string,
  chunks: Chunks,
  { exclusive, sizeHint = 0, signal }: OutputOptions & { signal: AbortSignal },
): Promise<void> {
  const params = { ...objectAt(url), IfNoneMatch: exclusive ? "*" : undefined };
  // `Upload.abort` would return before the parts are deleted. A body that fails is waited for.
  const body = new PassThrough();
  let sourceError: unknown;
  Readable.from(chunks, { objectMode: false })
    .on("error", (error) => {
      sourceError = error;
      body.destroy(error);
    })
    .pipe(addAbortSignal(signal, body));
  const partSize = Math.max(MIN_PART_BYTES, Math.ceil((2 * sizeHint) / MAX_PARTS));
  try {
    await new Upload({ client, params: { ...params, Body: body }, partSize, queueSize: 2 }).done();
  } catch (error) {
    if (statusOf(error) === 412) throw new KeymootError("CONFLICT", `${url} exists already`);
    throw sourceError ?? failure("write", url, error);
  }
}

function parse(url: string): { Bucket: string; Key: string } {
  const [, Bucket, Key = ""] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/is.exec(url) ?? [];
  if (Bucket === undefined) throw new KeymootError("INVALID_INPUT", "an S3 address is s3://BUCKET/KEY");
  return { Bucket, Key };
}

function isPrefix(key: string): boolean {
  return key === "" || key.endsWith("/");
}

function objectAt(url: string): { Bucket: string; Key: string } {
  const object = parse(url);
  if (isPrefix(object.Key)) throw new KeymootError("INVALID_INPUT", `${url} is a prefix: name one object`);
  return object;
}

function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

function failure(verb: string, url: string, error: unknown): KeymootError {
  if (error instanceof KeymootError) return error;
  const { name, message, code } = error as NodeJS.ErrnoException;
  const status = statusOf(error);
  // The answer to HEAD has no body, and so no message.
  const plain: Record<string, string> = { NotFound: "no such bucket or object (a prefix must end in /)" };
  const reason =
    plain[name] ?? (status === 403 ? "access is denied. Check the credentials" : message || code);
  const unset = name === "CredentialsProviderError" || message === "Region is missing";
  const refused = status !== undefined && status < 500 && status !== 429;
  const hint = unset ? ". Set AWS_REGION and credentials, or AWS_PROFILE" : "";
  return new KeymootError(
    unset || refused ? "INVALID_INPUT" : "STORAGE_UNAVAILABLE",
    `cannot ${verb} ${url}: ${reason}${hint}`,
  );
}
