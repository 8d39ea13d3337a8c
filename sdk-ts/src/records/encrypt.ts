import {
  Batcher,
  type Grain,
  maxRecordBytes,
  type ReadyBatch,
  type Scheme,
  type SealedBatch,
} from "../../wasm/keymoot.js";
import { type Bytes, Packer, toBytes } from "../bytes.ts";
import type { Client, RequestOptions } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { nextTurn, turnIsOver } from "../threads/turns.ts";
import { SERVER_SEAL_MS, sealMs } from "./cost.ts";
import { type Time, toMilliseconds } from "./selection.ts";

/** Records cross into the core in pieces of about this size. */
const PIECE = { records: 1024, bytes: 1 << 20 };

export interface EncryptOptions<Row> extends RequestOptions {
  /** Gives each record its time. Without it, the file can be read by record number only. */
  time?: (row: Row, index: number) => Time;
  /** Gives a row's bytes. Without it, rows must be strings or `Uint8Array`s. */
  encode?: (row: Row, index: number) => Bytes;
  /** `"keytree"` by default. */
  scheme?: Scheme;
  /** What a leaf holds: a number of records, or a duration such as `"1s"`, `"5m"` or `"1h"`. */
  grain?: number | string;
  /** For the policy to rule on, and in the clear. `"default"` by default. */
  dataset?: string;
  /** For the policy to rule on, and in the clear. */
  labels?: Record<string, string>;
  /** What every range needs in front of it, such as a CSV's header row. Every reader gets it. */
  preamble?: Bytes;
  /** Called after each batch, with the totals so far. */
  onProgress?: (progress: { records: number; bytes: number }) => void;
}

export type Rows<Row> = Iterable<Row> | AsyncIterable<Row>;

/** Encrypts groups of rows, and yields the file piece by piece. The grouping leaves no trace in it. */
export async function* encryptGroups<Row>(
  client: Client,
  keyName: string,
  groups: Rows<Iterable<Row>>,
  options: EncryptOptions<Row>,
): AsyncGenerator<Uint8Array> {
  const { signal, reason, scheme, dataset = "default", labels = {}, preamble = "" } = options;
  const grain = toGrain(options.grain);
  const [{ certificate }, writer] = await Promise.all([
    client.keys.find(keyName, "records", { signal }),
    client.principal(signal),
  ]);
  const file = { scheme, writer, dataset, labels, grain, timed: options.time !== undefined };
  const batcher = new Batcher(
    client.core,
    certificate,
    file,
    toBytes(preamble, () => "the preamble"),
  );
  const { head } = batcher;

  const request = { signal, reason, certificate };
  let workMs = 0;
  const seal = async ({ bytes, leaves, records }: ReadyBatch): Promise<SealedBatch & { records: number }> => {
    workMs += sealMs(leaves, bytes.length);
    const costMs = { client: workMs, server: SERVER_SEAL_MS };
    return { ...(await client.exchange("sealBatch", [head, bytes], { ...request, costMs })), records };
  };

  const entries: Uint8Array[] = [];
  const progress = { records: 0, bytes: head.length };
  for await (const { bytes, entry, records } of client.engine.pipeline(cut(batcher, groups, options), seal)) {
    // The head waits for the first seal, so that a writer who is refused writes nothing.
    if (entries.push(entry) === 1) yield head;
    yield bytes;
    progress.records += records;
    progress.bytes += bytes.length;
    options.onProgress?.({ ...progress });
  }
  const costMs = { client: entries.length / 100, server: SERVER_SEAL_MS };
  const tail = await client.exchange("signManifest", [head, entries], { ...request, costMs });
  if (entries.length === 0) yield head;
  yield tail;
}

/** Feeds the rows to the batcher, yields the batches that it cuts, and frees it. */
async function* cut<Row>(
  batcher: Batcher,
  groups: Rows<Iterable<Row>>,
  { time, encode, signal }: EncryptOptions<Row>,
): AsyncGenerator<ReadyBatch> {
  const piece = new Packer(maxRecordBytes());
  let times: number[] = [];
  let index = 0;
  const push = (): ReadyBatch[] => {
    batcher.push(...piece.take(), Float64Array.from(times));
    times = [];
    return batcher.take();
  };
  const theRecord = (): string => `record ${index}`;
  const itsTime = (): string => `the time of record ${index}`;
  try {
    for await (const rows of groups) {
      signal?.throwIfAborted();
      for (const row of rows) {
        piece.add(encode ? encode(row, index) : row, theRecord);
        if (time) times.push(toMilliseconds(time(row, index), itsTime));
        index++;
        if (piece.count < PIECE.records && piece.size < PIECE.bytes) continue;
        yield* push();
        if (turnIsOver()) await nextTurn();
      }
      yield* push();
      if (turnIsOver()) await nextTurn();
    }
    batcher.flush();
    yield* batcher.take();
  } finally {
    batcher.free();
  }
}

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function toGrain(grain: number | string | undefined): Grain | undefined {
  if (grain === undefined) return undefined;
  const [, digits, unit] = /^(\d+)(ms|s|m|h|d)?$/.exec(String(grain)) ?? [];
  const size = Number(digits) * (UNITS[unit ?? "ms"] ?? 1);
  if (size >= 1 && size < 2 ** 32) return unit ? { milliseconds: size } : { records: size };
  throw new KeymootError(
    "INVALID_INPUT",
    "a grain is a number of records, or a duration from 1ms to 49d, such as 1s or 5m",
  );
}
