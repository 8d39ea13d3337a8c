// Input that has one value on each line.

import { KeymootError } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import { readRecords } from "../formats/index.ts";
import { isUtf16 } from "../formats/signature.ts";
import { parseHex } from "./hex.ts";
import { openStream } from "./input.ts";
import { nameOf } from "./place.ts";

/** Lines without their endings, or a byte order mark, so that it does not matter what saved the file. */
export async function* linesOf(
  path: string | undefined,
  { hex = false, maxBytes = wasm.maxRecordBytes() }: { hex?: boolean; maxBytes?: number },
): AsyncGenerator<Uint8Array[]> {
  const { chunks } = await openStream(path);
  const { preamble, records } = await readRecords(chunks, { format: "lines", maxRecordBytes: maxBytes });
  let line = 0;
  for await (const group of records) {
    yield Array.from(group, ({ data }) => {
      if (line++ === 0 && preamble.length === 0 && isUtf16(data))
        throw new KeymootError("INVALID_INPUT", `${nameOf(path)} is UTF-16: save it as UTF-8`);
      const text = Buffer.from(data.buffer, data.byteOffset, data.length)
        .toString("latin1")
        .replace(/\r?\n$|\r$/, "");
      const value = hex ? parseHex(text) : data.subarray(0, text.length);
      if (value) return value;
      throw new KeymootError("INVALID_INPUT", `line ${line} of ${nameOf(path)} is not hexadecimal`);
    });
  }
}

/** The SDK counts a call's values from 0, and a person counts a file's lines from 1. */
export function byLine(error: unknown, lineOf: (index: number) => number | undefined): unknown {
  if (!(error instanceof KeymootError)) return error;
  const message = error.message.replace(
    /^(?:input|message|row) (\d+)/,
    (_, i) => `line ${lineOf(Number(i))}`,
  );
  return KeymootError.from({ ...error.toJSON(), message });
}
