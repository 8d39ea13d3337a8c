// Reads a file of one entry a line, however large it is and whatever saved it.

import { createInterface } from "node:readline";
import type { Readable } from "node:stream";

const BATCH = 8192;

export interface Entry {
  line: number;
  bytes: Buffer;
}

/** Blank lines are skipped. Real lists mix encodings, so an entry is its bytes, undecoded. */
export async function* batchesOf(input: Readable): AsyncGenerator<Entry[]> {
  let [batch, line] = [[] as Entry[], 0];
  for await (let text of createInterface({ input: input.setEncoding("latin1"), crlfDelay: Infinity })) {
    if (++line === 1) {
      if (/^(\xff\xfe|\xfe\xff)/.test(text)) throw new Error("the input is UTF-16: save it as UTF-8");
      text = text.replace(/^\xef\xbb\xbf/, "");
    }
    if (text !== "") batch.push({ line, bytes: Buffer.from(text, "latin1") });
    if (batch.length < BATCH) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}
