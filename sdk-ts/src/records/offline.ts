// What can be learnt about a file with no identity and no server.

import { describeFile, type FileInfo } from "../../wasm/keymoot.js";
import { type ClusterInput, openCluster } from "../cluster.ts";
import { loadCore } from "../core.ts";
import { Engine } from "../threads/engine.ts";
import { readMs } from "./cost.ts";
import { checkExpectations, type Expectations } from "./decrypt.ts";
import { openFile, readParts, type Source } from "./source.ts";

/** What a file says about itself in the clear. No signature is checked: `verify` does that. */
export async function inspect(source: Source, { signal }: { signal?: AbortSignal } = {}): Promise<FileInfo> {
  await loadCore();
  const { head, tail, size } = await openFile(source, signal);
  return describeFile(head, tail, size);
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
  const { core, ...setup } = await openCluster(options.cluster);
  const engine = new Engine(core, setup, options.threads);
  try {
    const file = await openFile(source, options.signal);
    const { header, batches } = core.locate(file.head, file.tail, file.size, "all");
    checkExpectations(header, options);
    const jobMs = batches.reduce((sum, batch) => sum + readMs("verify", batch), 0);
    const checked = engine.pipeline(batches, async (batch) => {
      const bytes = await readParts(file, batch);
      await engine.run(jobMs, async (tasks) => tasks.verifyBatch(file.head, batch.entry, bytes));
      return batch.offset + batch.length;
    });
    for await (const bytes of checked)
      options.onProgress?.({ bytes, totalBytes: file.size - file.tail.length });
    return describeFile(file.head, file.tail, file.size);
  } finally {
    engine.close();
  }
}
