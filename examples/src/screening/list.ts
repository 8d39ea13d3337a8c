// A list's file: a line of JSON, then the sorted tags of its entries, little-endian.

import { type FileHandle, open, rename, writeFile } from "node:fs/promises";
import { endianness } from "node:os";
import * as v from "valibot";

const TAG_BYTES = 8;

const HEADER = v.object({
  version: v.literal(1),
  key: v.string(),
  keyVersion: v.number(),
  fingerprint: v.string(),
  /** The entries were SHA-1 hashes, so a candidate is hashed first. */
  sha1: v.boolean(),
  count: v.number(),
});
export type Header = v.InferOutput<typeof HEADER>;

/** 64 bits of an OPRF output. Against a billion entries, one candidate in 18 billion matches by chance. */
export function tagOf(output: Uint8Array): bigint {
  return Buffer.from(output).readBigUInt64LE();
}

/** Sorts `tags` in place, drops repeats, and gives the number that remain. */
export async function writeList(
  path: string,
  header: Omit<Header, "count">,
  tags: BigUint64Array,
): Promise<number> {
  let count = 0;
  for (const tag of tags.sort()) if (tag !== tags[count - 1]) tags[count++] = tag;
  const body = Buffer.from(tags.buffer, tags.byteOffset, count * TAG_BYTES);
  if (endianness() === "BE") body.swap64();
  await writeFile(`${path}.part`, [`${JSON.stringify({ ...header, count })}\n`, body]);
  await rename(`${path}.part`, path);
  return count;
}

/** Looks tags up by bisection on disk, so that a list of any size opens at once. */
export class List {
  private constructor(
    readonly header: Header,
    private readonly file: FileHandle,
    private readonly start: number,
  ) {}

  static async open(path: string): Promise<List> {
    const file = await open(path);
    try {
      const { buffer } = await file.read(Buffer.alloc(1024), 0, 1024, 0);
      const start = buffer.indexOf("\n") + 1;
      const header = v.parse(HEADER, JSON.parse(buffer.toString("utf8", 0, start)));
      // A list that was cut short would clear the entries that it lost.
      if ((await file.stat()).size !== start + header.count * TAG_BYTES) throw new Error("wrong length");
      return new List(header, file, start);
    } catch (cause) {
      await file.close();
      throw new Error(`${path} is not a whole screening list`, { cause });
    }
  }

  async has(tag: bigint): Promise<boolean> {
    const buffer = Buffer.alloc(TAG_BYTES);
    let [low, high] = [0, this.header.count];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      await this.file.read(buffer, 0, TAG_BYTES, this.start + middle * TAG_BYTES);
      const found = buffer.readBigUInt64LE();
      if (found === tag) return true;
      if (found < tag) low = middle + 1;
      else high = middle;
    }
    return false;
  }

  close(): Promise<void> {
    return this.file.close();
  }
}
