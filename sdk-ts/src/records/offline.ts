// What can be learnt about a file with no identity and no server.

import { describeFile, describeHead, type FileHeader, type FileInfo } from "../../wasm/keymoot.js";
import { type ClusterInput, openCluster } from "../cluster.ts";
import { loadCore } from "../core.ts";
import { Engine } from "../threads/engine.ts";
import { locateMs, readMs } from "./cost.ts";
import { checkExpectations, type Expectations } from "./decrypt.ts";
import { boundedPipeline } from "./flow.ts";
import { drain, mergeReads } from "./ranges.ts";
import { openFile, readTail, type Source } from "./source.ts";

/** What a file says about itself in the clear. No signature is checked: `verify` does that. */
export async function inspect(source: Source, { signal }: { signal?: AbortSignal } = {}): Promise<FileInfo> {
  await loadCore();
  const file = await openFile(source, signal);
  return describeFile(file.head, await readTail(file), file.size);
}

/** A file's header alone, unchecked. It reads no manifest, so the file may be unfinished. */
export async function inspectHeader(
  source: Source,
  { signal }: { signal?: AbortSignal } = {},
): Promise<FileHeader> {
  await loadCore();
  return describeHead((await openFile(source, signal)).head);
}

export interface VerifyOptions extends Expectations {
  cluster: ClusterInput;
  key?: string;
  threads?: number;
  signal?: AbortSignal;
  onProgress?: (progress: { bytes: number; totalBytes: number }) => void;
}

/** Checks every byte of a file against the cluster's receipts, and then describes it. */
export async function verify(source: Source, options: VerifyOptions): Promise<FileInfo> {
  const { core, ...setup } = await openCluster(options?.cluster);
  const engine = new Engine(core, setup, options.threads);
  try {
    const file = await openFile(source, options.signal);
    const { head, size } = file;
    const tail = await readTail(file);
    const { header, batches } = await engine.run(locateMs(tail.length), async (tasks) =>
      tasks.locate(head, tail, size, "all"),
    );
    checkExpectations(header, options);
    const jobMs = batches.reduce((sum, batch) => sum + readMs("verify", batch), 0);
    const jobs = mergeReads(
      file.read,
      batches.map((batch) => ({ ...batch, ranges: [[0, batch.length]] })),
    );
    const checked = boundedPipeline(
      engine,
      drain(jobs),
      ({ batch }) => batch.length,
      async ({ batch, fetch }) => {
        const bytes = await fetch();
        await engine.run(jobMs, async (tasks) => tasks.verifyBatch(head, batch.entry, bytes));
        return batch.offset + batch.length;
      },
    );
    for await (const bytes of checked) options.onProgress?.({ bytes, totalBytes: size - tail.length });
    return describeFile(head, tail, size);
  } finally {
    engine.close();
  }
}
