import type { Readable } from "node:stream";
import { GetObjectCommand, HeadObjectCommand, paginateListObjectsV2 } from "@aws-sdk/client-s3";
import { KeymootError, type RangeSource } from "@keymoot/sdk";
import { own, STORAGE_RETRIES } from "@keymoot/sdk/internal";
import pRetry from "p-retry";
import { client, failure, isPrefix, objectAt, parse, statusOf } from "./client.ts";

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
    return own(bytes.subarray(0, filled));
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
