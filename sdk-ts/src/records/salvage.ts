// Finds the batches of a file that has no manifest, or that is damaged.

import {
  batchStartLength,
  describeFile,
  findBatch,
  type Located,
  type Selection,
  type Span,
} from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { hasCode } from "../errors.ts";
import { counted, formatSpan } from "../text.ts";
import { own, release } from "../threads/buffers.ts";
import { nextTurn, turnIsOver } from "../threads/turns.ts";
import { readMs } from "./cost.ts";
import type { Read } from "./ranges.ts";
import { type OpenFile, readTail } from "./source.ts";

/** The file is searched, and fetched, in pieces of these sizes. */
const SEARCH_BYTES = 16 << 10;
const WINDOW_BYTES = 1 << 20;
const GAPS_SHOWN = 5;

/** What salvage could not bring back. */
export interface Losses {
  /** Half-open ranges of record numbers that are known to be lost. */
  gaps: [start: number, end: number][];
  /** Present if the manifest is lost too: any records from this number on are missing, and none may be. */
  unknownFrom?: number;
  /** Bytes of the file that belong to no whole batch. */
  skippedBytes: number;
  /** The times of the batches that were found. */
  span?: Span;
}

/** Reads all of the file, and checks each batch against its receipt. */
export async function salvage(
  { engine }: Client,
  file: OpenFile,
): Promise<{ locate(selection: Selection): Promise<Located>; losses: Losses }> {
  const { head, size } = file;
  const read = readingAhead(file);
  const jobMs = readMs("verify", { leaves: 0, length: size });
  const manifest = await engine
    .run(jobMs, async (tasks) => {
      const tail = await readTail(file);
      await tasks.locate(head, tail, size, "preamble");
      return { length: tail.length, records: describeFile(head, tail, size).records };
    })
    .catch(unlessDamaged);

  const [offsets, entries]: [number[], Uint8Array[]] = [[], []];
  const end = size - (manifest?.length ?? 0);
  let skippedBytes = end - head.length;
  for (let offset = head.length; offset + batchStartLength() <= end; ) {
    if (turnIsOver()) await nextTurn();
    const searched = await read(offset, Math.min(SEARCH_BYTES, end - offset));
    const found = findBatch(searched);
    if (!found) {
      offset += searched.length - batchStartLength() + 1;
      continue;
    }
    offset += found.offset;
    const bytes =
      offset + found.length <= end ? own(new Uint8Array(await read(offset, found.length))) : undefined;
    const entry =
      bytes &&
      (await engine.run(jobMs, async (tasks) => tasks.salvageBatch(head, bytes)).catch(unlessDamaged));
    if (entry) {
      offsets.push(offset);
      entries.push(entry);
      skippedBytes -= found.length;
    }
    offset += entry ? found.length : 1;
  }

  const locate = (selection: Selection): Promise<Located> =>
    engine.run(jobMs, async (tasks) =>
      tasks.locateSalvaged(head, Float64Array.from(offsets), entries, selection),
    );
  const { gaps = [], end: next = 0, span } = (await locate("preamble")).remains ?? {};
  if (manifest && manifest.records > next) gaps.push([next, manifest.records]);
  return { locate, losses: { gaps, unknownFrom: manifest ? undefined : next, skippedBytes, span } };
}

export function isWhole({ gaps, unknownFrom, skippedBytes }: Losses): boolean {
  return gaps.length === 0 && unknownFrom === undefined && skippedBytes === 0;
}

export function describeLosses(losses: Losses): string {
  if (isWhole(losses)) return "nothing is missing";
  const { gaps, unknownFrom, skippedBytes, span } = losses;
  const lost = gaps.reduce((sum, [start, end]) => sum + end - start, 0);
  const shown = gaps.slice(0, GAPS_SHOWN).map(([start, end]) => `${start} to ${end - 1}`);
  if (gaps.length > shown.length) shown.push("...");
  return [
    lost > 0 && `missing: ${counted(lost, "record")} (${shown.join(", ")})`,
    unknownFrom !== undefined &&
      `the file has no manifest, so any records from ${unknownFrom} on are missing`,
    skippedBytes > 0 && `${counted(skippedBytes, "byte")} could not be used`,
    span && `the batches found span ${formatSpan(span)}`,
  ]
    .filter(Boolean)
    .join("; ");
}

function unlessDamaged(error: unknown): undefined {
  if (!hasCode(error, "DAMAGED_DATA")) throw error;
}

/** Small batches then cost one request for many, and not two each. */
function readingAhead({ size, read }: OpenFile): Read {
  let start = 0;
  let window: Uint8Array = new Uint8Array();
  return async (offset, length) => {
    if (offset < start || offset + length > start + window.length) {
      const bytes = await read(offset, Math.min(Math.max(length, WINDOW_BYTES), size - offset));
      release(window);
      [start, window] = [offset, bytes];
    }
    return window.subarray(offset - start, offset - start + length);
  };
}
