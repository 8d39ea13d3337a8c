// Under `atse`, a record can leave its file, with its Merkle path, and be decrypted alone.

import { describeRow, type Records } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { exchangeAll, type ManyOptions, pack, toBinaryList } from "../many.ts";
import { allOpened, openEach, toOpened } from "../values.ts";
import { locateMs, readMs } from "./cost.ts";
import { checkExpectations, type Expectations } from "./decrypt.ts";
import { mergeReads } from "./ranges.ts";
import { type RangeOptions, toSelection } from "./selection.ts";
import { openFile, readTail, type Source } from "./source.ts";

export interface ExtractOptions extends RangeOptions, Expectations {
  signal?: AbortSignal;
}

/** Yields a row for each leaf that the range touches, after checking it. It needs no server. */
export async function* extractRows(
  { engine, core }: Client,
  keyName: string,
  source: Source,
  options: ExtractOptions,
): AsyncGenerator<Uint8Array> {
  const selection = toSelection(options);
  const file = await openFile(source, options.signal);
  const tail = await readTail(file);
  const { header, batches } = await engine.run(locateMs(tail.length), async (tasks) =>
    tasks.locate(file.head, tail, file.size, selection),
  );
  checkExpectations(header, { ...options, key: keyName });
  if (header.scheme !== "atse") {
    throw new KeymootError(
      "INVALID_INPUT",
      `rows can be taken only out of an atse file, and this one's scheme is ${header.scheme}`,
    );
  }
  for (const batch of batches) {
    const { cover, ranges } = core.plan(
      file.head,
      batch.entry,
      await file.read(batch.offset, batch.frontLength),
      selection,
    );
    for (const { fetch } of mergeReads(file.read, [{ ...batch, ranges }])) {
      const bytes = await fetch();
      yield* await engine.run(readMs("verify", batch), async (tasks) =>
        tasks.extractRows(file.head, cover, bytes),
      );
    }
  }
}

/** The records of each row. Rows of one file go to the servers together. */
export async function decryptRows(
  client: Client,
  keyName: string,
  rows: Iterable<Uint8Array>,
  options: ManyOptions & Expectations,
): Promise<Records[]> {
  const list = toBinaryList(rows, "row");
  const opened = await openEach(
    client,
    list,
    { ...options, allOrNone: "row" },
    {
      name: keyName,
      kind: "atse",
      router: (versions) => (row) => {
        const header = describeRow(row);
        checkExpectations(header, { ...options, key: keyName });
        const version = versions.findIndex(({ info }) => info.fingerprint === header.key.fingerprint);
        if (version < 0)
          throw new KeymootError("WRONG_CLUSTER", "the row's key is not one of this cluster's");
        return { version, group: JSON.stringify(header) };
      },
      open: (certificate, group, options) =>
        exchangeAll(client, certificate, group, options, {
          method: "openRows",
          args: (chunk) => [pack(chunk)],
          results: toOpened<Records>,
          size: 256,
          bytesOf: ({ length }) => length,
          itemMs: { client: 1, server: 1 },
        }),
    },
  );
  return allOpened(opened, "row");
}
