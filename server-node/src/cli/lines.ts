import { KeymootError } from "@keymoot/sdk";
import { loadCore, wasm } from "@keymoot/sdk/internal";
import { readRecords } from "../formats/index.ts";

/** Lines without their endings, or a byte order mark, so that it does not matter what saved the file. */
export async function* linesOf(chunks: AsyncIterable<Uint8Array>, hex = false): AsyncGenerator<Uint8Array[]> {
  await loadCore();
  const { preamble, records } = await readRecords(chunks, {
    format: "lines",
    maxRecordBytes: wasm.maxRecordBytes(),
  });
  let line = 0;
  for await (const group of records) {
    yield Array.from(group, ({ data }) => {
      if (
        line++ === 0 &&
        preamble.length === 0 &&
        /^(fffe|feff)/.test(Buffer.from(data.subarray(0, 2)).toString("hex"))
      ) {
        throw new KeymootError(
          "INVALID_INPUT",
          "the input is UTF-16: save it as UTF-8, or give its bytes with --hex",
        );
      }
      const text = Buffer.from(data.buffer, data.byteOffset, data.length)
        .toString("latin1")
        .replace(/\r?\n$|\r$/, "");
      if (!hex) return data.subarray(0, text.length);
      if (!/^[\da-f]*$/i.test(text.trim()) || text.trim().length % 2)
        throw new KeymootError("INVALID_INPUT", `line ${line} is not hexadecimal`);
      return Buffer.from(text.trim(), "hex");
    });
  }
}
