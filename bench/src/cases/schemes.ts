// The papers' comparison: each scheme's wall time for 32-byte records, with the SDK's default threads.

import type { Keymoot, Scheme } from "@keymoot/sdk";
import { BenchCluster } from "../lib/cluster.ts";
import { drain, samples } from "../lib/measure.ts";
import { plain, type Row } from "../lib/row.ts";

/** Encrypts, and gives the size of the result and a way to decrypt it. */
type Contender = (
  kms: Keymoot,
  rows: Uint8Array[],
) => Promise<{ bytes: number; decrypt(): Promise<unknown> }>;

function inFile(scheme: Scheme): Contender {
  return async (kms, rows) => {
    const key = kms.records(scheme === "atse" ? "atse" : "default");
    const file = await key.encrypt(rows, { scheme });
    return { bytes: file.length, decrypt: () => drain(key.decrypt(file), rows.length) };
  };
}

const CONTENDERS: Record<string, Contender> = {
  async dise(kms, rows) {
    const wrapped = await kms.secrets("secrets").wrapMany(rows);
    return {
      bytes: wrapped.reduce((sum, { length }) => sum + length, 0),
      decrypt: () => kms.secrets("secrets").unwrapMany(wrapped),
    };
  },
  atse: inFile("atse"),
  hise: inFile("hise"),
  keytree: inFile("keytree"),
};

export function schemes(threshold: number, servers: number): Promise<Row[]> {
  return BenchCluster.run({ threshold, servers, kinds: ["atse", "secrets"] }, async (cluster) => {
    const kms = await cluster.connect({ threads: undefined });
    const rows: Row[] = [];
    for (const [scheme, encrypt] of Object.entries(CONTENDERS)) {
      for (const count of [100, 1]) await (await encrypt(kms, samples(count, 32))).decrypt();
      for (const count of [1, 100, 10_000]) {
        const [name, records] = [`${scheme}, ${threshold}-of-${servers}, ${count}`, samples(count, 32)];
        const start = performance.now();
        const { bytes, decrypt } = await encrypt(kms, records);
        const encrypted = performance.now();
        await decrypt();
        rows.push(
          plain(`${name}: encrypt`, encrypted - start, "ms"),
          plain(`${name}: decrypt`, performance.now() - encrypted, "ms"),
        );
        if (count === 10_000) rows.push(plain(`${name}: overhead, a record`, bytes / count - 32, "bytes"));
      }
    }
    return rows;
  });
}
