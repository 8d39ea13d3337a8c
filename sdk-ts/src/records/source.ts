import { headLength, tailLength } from "../../wasm/keymoot.js";
import { toBinary } from "../bytes.ts";
import { KeymootError } from "../errors.ts";
import { openUrl } from "./http.ts";
import { PROBE_BYTES, type RangeSource, type Read } from "./ranges.ts";

export type { RangeSource };

/** An encrypted file, or its http(s) URL. Only the parts that a call needs are read. */
export type Source = Uint8Array | ArrayBuffer | Blob | URL | string | RangeSource;

/** A file whose head has been fetched. Nothing in it has been checked. */
export interface OpenFile {
  size: number;
  head: Uint8Array;
  read: Read;
}

export async function openSource(
  source: Source,
  signal?: AbortSignal,
): Promise<{ size: number; read: Read }> {
  const ranges = await rangesOf(source, signal);
  const { size } = ranges;
  const read: Read = async (offset, length) => {
    signal?.throwIfAborted();
    const bytes = length === 0 ? new Uint8Array() : await ranges.read(offset, length, signal);
    if (toBinary(bytes, () => "what `read` gave").length === length) return bytes;
    throw new KeymootError("DAMAGED_DATA", "the file is cut off, or changed while it was being read");
  };
  return { size, read };
}

export async function openFile(source: Source, signal?: AbortSignal): Promise<OpenFile> {
  const { size, read } = await openSource(source, signal);
  const start = await read(0, Math.min(size, PROBE_BYTES));
  const length = headLength(start, size);
  // Copied, because sending a view to a worker would send all of the buffer behind it.
  const head = new Uint8Array(length <= start.length ? start.subarray(0, length) : await read(0, length));
  return { size, head, read };
}

/** The manifest, unchecked. */
export async function readTail({ size, read }: OpenFile): Promise<Uint8Array> {
  const probe = Math.min(size, PROBE_BYTES);
  const end = await read(size - probe, probe);
  const length = tailLength(end, size);
  return new Uint8Array(length <= probe ? end.subarray(probe - length) : await read(size - length, length));
}

async function rangesOf(source: Source, signal?: AbortSignal): Promise<RangeSource> {
  if (typeof source === "string" || source instanceof URL) return openUrl(source, { signal });
  if (source instanceof ArrayBuffer) return rangesOf(new Uint8Array(source));
  if (source instanceof Uint8Array) {
    return { size: source.length, read: async (offset, length) => source.subarray(offset, offset + length) };
  }
  if (source instanceof Blob) {
    return {
      size: source.size,
      read: async (offset, length) =>
        new Uint8Array(await source.slice(offset, offset + length).arrayBuffer()),
    };
  }
  if (typeof source?.read === "function" && Number.isSafeInteger(source.size) && source.size >= 0)
    return source;
  throw new KeymootError(
    "INVALID_INPUT",
    "an encrypted file is a Uint8Array, ArrayBuffer, Blob, URL or { size, read }",
  );
}
