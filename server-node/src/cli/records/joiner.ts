import { KeymootError } from "@keymoot/sdk";

const [LF, CR] = [0x0a, 0x0d];

export function endsLine(data: Uint8Array): boolean {
  return data.at(-1) === LF || data.at(-1) === CR;
}

/** Makes one table of the records of many files: one header row, and no two files on one line. */
export class Joiner {
  #header?: string;
  #midLine = false;
  #lineEnding = "\n";

  /** What goes in front of a file's first record. */
  start(preamble: Uint8Array): Uint8Array {
    const text = Buffer.from(preamble).toString("latin1");
    const header = lastRow(text.replace(/^\xef\xbb\xbf/, ""));
    if (this.#header === undefined) {
      this.#header = header;
      if (text.endsWith("\r\n")) this.#lineEnding = "\r\n";
      return preamble;
    }
    if (header !== this.#header) {
      throw new KeymootError(
        "INVALID_INPUT",
        "its header row differs from that of the files before it. Decrypt it apart, or pass --verbatim",
      );
    }
    return Buffer.from(this.#midLine ? this.#lineEnding : "");
  }

  wrote(data: Uint8Array): void {
    if (data.length > 0) this.#midLine = !endsLine(data);
  }
}

/** The header row, without the titles above it, which often name the day. Its names may span lines. */
function lastRow(preamble: string): string {
  const lines = preamble.split(/\r\n?|\n/);
  if (lines.at(-1) === "") lines.pop();
  let first = lines.length;
  let quotes = 0;
  do quotes += (lines[--first] ?? "").split('"').length - 1;
  while (quotes % 2 === 1 && first > 0);
  return lines.slice(first).join("\n");
}
