import { type InputOptions, type InputRecord, readRecords } from "../src/formats/index.ts";

export const DEFAULTS: InputOptions = { format: "csv", maxRecordBytes: 1000 };

// Samples are written one character per byte.
const text = (bytes: Uint8Array) => Buffer.from(bytes).toString("latin1");

/** Reuses one buffer for every chunk, as a reader of files may. */
export async function* chunked(input: string, size: () => number) {
  const scratch = Buffer.alloc(input.length);
  for (let at = 0; at < input.length; ) {
    const count = scratch.write(input.slice(at, at + size()), "latin1");
    at += count;
    yield scratch.subarray(0, count);
  }
}

export async function readChunks(chunks: AsyncIterable<Uint8Array>, options: Partial<InputOptions>) {
  const { preamble, records } = await readRecords(chunks, { ...DEFAULTS, ...options });
  const all: InputRecord[] = [];
  for await (const run of records)
    for (const record of run) all.push(options.reuse ? { ...record, data: record.data.slice() } : record);
  return { preamble: text(preamble), data: all.map((r) => text(r.data)), times: all.map((r) => r.time) };
}
