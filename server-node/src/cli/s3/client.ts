// Objects in S3 and its kin. Import this folder on demand only: the AWS SDK is slow to load.

import { S3Client, S3ServiceException } from "@aws-sdk/client-s3";
import { KeymootError } from "@keymoot/sdk";
import { STORAGE_SILENCE_MS } from "@keymoot/sdk/internal";

// The notice is about later releases of the AWS SDK than the one that package.json pins.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

export const client = new S3Client({
  followRegionRedirects: true,
  // Few servers but Amazon's have a host name for each bucket.
  forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL),
  requestHandler: { connectionTimeout: STORAGE_SILENCE_MS, socketTimeout: STORAGE_SILENCE_MS },
});

export function parse(url: string): { Bucket: string; Key: string } {
  const [, Bucket, Key = ""] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/is.exec(url) ?? [];
  if (Bucket === undefined) throw new KeymootError("INVALID_INPUT", "an S3 address is s3://BUCKET/KEY");
  return { Bucket, Key };
}

export function isPrefix(key: string): boolean {
  return key === "" || key.endsWith("/");
}

export function objectAt(url: string): { Bucket: string; Key: string } {
  const object = parse(url);
  if (isPrefix(object.Key)) throw new KeymootError("INVALID_INPUT", `${url} is a prefix: name one object`);
  return object;
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

export function failure(verb: string, url: string, error: unknown): KeymootError {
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
