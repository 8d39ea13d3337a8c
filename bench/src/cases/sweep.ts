// Every operation through every interface, on sizes that nothing was tuned to. One run each, in wall time.

import { BenchCluster } from "../lib/cluster.ts";
import { throughEachInterface } from "../lib/interfaces.ts";
import type { FileJob } from "../lib/jobs.ts";
import { wallMs } from "../lib/measure.ts";
import { plain, type Row } from "../lib/row.ts";

const FILES: FileJob[] = [
  { scheme: "keytree", count: 1, bytes: 0 },
  { scheme: "keytree", count: 2311, bytes: 61 },
  { scheme: "keytree", count: 53, bytes: 1_000_000 },
  { scheme: "keytree", count: 7001, bytes: 173, rate: 37 },
  { scheme: "keytree", count: 7001, bytes: 173, rate: 37, shuffled: true },
  { scheme: "keytree", count: 100_003, bytes: 91, rate: 2300 },
  { scheme: "keytree", count: 1_000_003, bytes: 91, rate: 2300 },
  { scheme: "hise", count: 2311, bytes: 61 },
  { scheme: "atse", count: 2311, bytes: 61 },
];

/** How many values make a large call. */
const MANY = {
  oprf: 3331,
  bls: 3331,
  elgamal: 3331,
  secrets: 3331,
  atse: 331,
  gladius: 11,
  aes: 53,
  hmac: 11,
  kmac: 11,
};
const KINDS = Object.keys(MANY) as (keyof typeof MANY)[];

const ONE_OF_EACH = KINDS.map((kind) => ({ kind, count: 1 }));

export function sweep(): Promise<Row[]> {
  const values = KINDS.flatMap((kind) => [1, MANY[kind]].map((count) => ({ kind, count })));
  return BenchCluster.run({ kinds: KINDS }, (cluster) =>
    throughEachInterface(cluster, { files: FILES, values }),
  );
}

/** The costliest file: its records are out of order, so each gets a leaf. */
export function million(): Promise<Row[]> {
  const files: FileJob[] = [{ scheme: "keytree", count: 1_000_003, bytes: 91, rate: 2300, shuffled: true }];
  return BenchCluster.run({}, (cluster) => throughEachInterface(cluster, { files, values: [] }));
}

/** Key generation and small calls, as the cluster grows and the client moves away. */
export async function clusters(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [threshold, servers] of [
    [2, 3],
    [5, 9],
    [16, 24],
  ] as const) {
    await BenchCluster.run({ threshold, servers }, async (cluster) => {
      const [shape, { admin }] = [`${threshold}-of-${servers}`, await cluster.connect()];
      // Gladius cannot have so many, and the circuits there have a case of their own.
      const values = ONE_OF_EACH.filter(({ kind }) => servers < 24 || MANY[kind] > 100);
      for (const kind of ["records", ...values.map(({ kind }) => kind)] as const)
        rows.push(
          plain(`${shape}: ${kind}: generate`, await wallMs(() => admin.createKey(kind, kind)), "ms"),
        );
      for (const delayMs of [0, 100]) {
        for (const row of await throughEachInterface(cluster, { files: FILES.slice(0, 1), values, delayMs }))
          rows.push({ ...row, name: `${shape}, ${delayMs} ms away, ${row.name}` });
      }
    });
  }
  return rows;
}
