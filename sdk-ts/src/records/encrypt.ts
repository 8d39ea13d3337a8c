import { Batcher, type Grain, type ReadyBatch, type Scheme, type SealedBatch } from "../../wasm/keymoot.js";
import { type Bytes, checkText, toBytes } from "../bytes.ts";
import type { Client, RequestOptions } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { counted } from "../text.ts";
import { own, release } from "../threads/buffers.ts";
import { SERVER_SEAL_MS, sealMs } from "./cost.ts";
import { type CutOptions, Cutter, type Rows } from "./cutter.ts";
import { boundedPipeline } from "./flow.ts";

export type { Rows };

export interface EncryptOptions<Row> extends RequestOptions, CutOptions<Row> {
  /** `"keytree"` by default, and `"atse"` under a key of that kind. */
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
  /**
   * Called if the file reaches its limit on batches. The file is then complete, with every row that was
   * taken, and no more are. Without it, that is reported by a `LIMIT_EXCEEDED` error after the last byte.
   */
  onFull?: (records: number) => void;
}

/** Encrypts groups of rows, and yields the file piece by piece. The grouping leaves no trace in it. */
export async function* encryptGroups<Row>(
  client: Client,
  keyName: string,
  groups: Rows<Iterable<Row>>,
  options: EncryptOptions<Row>,
): AsyncGenerator<Uint8Array> {
  const { signal, reason, scheme, dataset = "default", labels = {}, preamble = "" } = options;
  checkText("the dataset", dataset, labels);
  const grain = toGrain(options.grain);
  const cutter = new Cutter(options);
  const [{ certificate }, writer] = await Promise.all([
    client.keys.find(keyName, scheme && (scheme === "atse" ? "atse" : "records"), { signal }),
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
    // Each attempt uses up a copy, since a refresh of the key makes for a second one.
    const batch = await client.exchange("sealBatch", () => [head, own(bytes.slice())], {
      ...request,
      costMs,
    });
    release(own(bytes));
    return { ...batch, records };
  };

  const entries: Uint8Array[] = [];
  const progress = { records: 0, bytes: head.length };
  const sealed = boundedPipeline(
    client.engine,
    cutter.cut(batcher, groups),
    ({ bytes }) => bytes.length,
    seal,
  );
  for await (const { bytes, entry, records } of sealed) {
    // The head waits for the first seal, so that a writer who is refused writes nothing.
    if (entries.push(entry) === 1) yield head;
    progress.records += records;
    progress.bytes += bytes.length;
    yield bytes;
    options.onProgress?.({ ...progress });
  }
  const costMs = { client: entries.length / 100, server: SERVER_SEAL_MS };
  const tail = await client.exchange("signManifest", [head, entries], { ...request, costMs });
  if (entries.length === 0) yield head;
  yield tail;
  if (cutter.full && !options.onFull) throw fileIsFull(progress.records);
  if (cutter.full) options.onFull?.(progress.records);
}

export function fileIsFull(records: number): KeymootError {
  return new KeymootError(
    "LIMIT_EXCEEDED",
    `the file reached its limit on batches. It is complete, and holds the first ${counted(records, "record")}: ` +
      "encrypt the rest into another, or use a coarser grain",
  );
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
