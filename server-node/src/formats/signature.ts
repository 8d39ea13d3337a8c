// What the first bytes of an input give away.

import { invalid } from "./errors.ts";

const UTF_16 = /^(fffe|feff)/;

/** In hexadecimal. None holds a line ending, so the first line is enough to tell. */
const NOT_TEXT: [signature: RegExp, cause: string][] = [
  [UTF_16, "UTF-16. Save it as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8."],
  [/^1f8b/, "compressed. Pipe it in through gzip -dc."],
  [/^28b52ffd/, "compressed. Pipe it in through zstd -dc."],
  [/^fd377a58/, "compressed. Pipe it in through xz -dc."],
  [/^504b0304/, "a ZIP archive or a workbook. Unpack it, or save the sheet as CSV."],
  [/^5041523115/, "a Parquet file. Export it as CSV or NDJSON."],
];

export function isUtf16(start: Uint8Array): boolean {
  return UTF_16.test(hexOf(start));
}

export function byteOrderMarkLength(start: Uint8Array): number {
  return hexOf(start).startsWith("efbbbf") ? 3 : 0;
}

/** Split as CSV, such a file would have its first bytes taken for a header, which every reader may see. */
export function requireText(start: Uint8Array): void {
  const [, cause] = NOT_TEXT.find(([signature]) => signature.test(hexOf(start))) ?? [];
  if (cause) throw invalid(`Line 1: the input is ${cause}`);
}

function hexOf(start: Uint8Array): string {
  return Buffer.from(start.subarray(0, 5)).toString("hex");
}
