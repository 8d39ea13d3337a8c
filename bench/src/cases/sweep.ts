// Every operation through every interface, on sizes that nothing was tuned to. One run each, in wall time.

import type { Kind } from "@keymoot/sdk";
import * as sdk from "@keymoot/sdk";
import { openSdkPage } from "../../../e2e/harness/sdk-page.ts";
import { BenchCluster } from "../lib/cluster.ts";
import { settingOf } from "../lib/command.ts";
import { timeFileCommands, timeValueCommands } from "../lib/command-jobs.ts";
import { type FileJob, type Times, timeFiles, timeValues, type ValueJob } from "../lib/jobs.ts";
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

function describeFile({ scheme, count, bytes, rate, shuffled }: FileJob): string {
  return `${scheme}, ${count} of ${bytes} B${rate ? `, ${rate}/s` : ""}${shuffled ? ", shuffled" : ""}`;
}

function describeValue({ kind, count }: ValueJob): string {
  return `${kind}, ${count}`;
}

function rowsOf<Job>(where: string, jobs: Job[], describe: (job: Job) => string, times: Times[]): Row[] {
  return jobs.flatMap((job, i) =>
    Object.entries(times[i] ?? {}).map(([operation, ms]) =>
      plain(`${where}: ${describe(job)}: ${operation}`, ms, "ms"),
    ),
  );
}

async function inTurn<Job>(jobs: Job[], time: (job: Job) => Promise<Times>): Promise<Times[]> {
  const times: Times[] = [];
  for (const job of jobs) times.push(await time(job));
  return times;
}

export function sweep(): Promise<Row[]> {
  return BenchCluster.run({ kinds: KINDS }, async ({ login, dir }) => {
    const values = KINDS.flatMap((kind) => [1, MANY[kind]].map((count) => ({ kind, count })));
    const rows = [
      ...rowsOf("Node", FILES, describeFile, await timeFiles(sdk, { login, jobs: FILES })),
      ...rowsOf("Node", values, describeValue, await timeValues(sdk, { login, jobs: values })),
      ...rowsOf(
        "command",
        FILES,
        describeFile,
        await inTurn(FILES, (job) => timeFileCommands(settingOf(dir), job)),
      ),
      ...rowsOf(
        "command",
        values,
        describeValue,
        await inTurn(values, (job) => timeValueCommands(settingOf(dir), job)),
      ),
    ];
    const tab = await openSdkPage();
    try {
      return [
        ...rows,
        ...rowsOf("Chromium", FILES, describeFile, await tab.evaluate(timeFiles, { login, jobs: FILES })),
        ...rowsOf("Chromium", values, describeValue, await tab.evaluate(timeValues, { login, jobs: values })),
      ];
    } finally {
      await tab.close();
    }
  });
}

/** Key generation and small calls in Node, as the cluster grows and the client moves away. */
export async function clusters(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [threshold, servers] of [
    [2, 3],
    [5, 9],
    [16, 24],
  ] as const) {
    await BenchCluster.run({ threshold, servers }, async (cluster) => {
      const [shape, { admin }] = [`${threshold}-of-${servers}`, await cluster.connect()];
      const kinds: Kind[] = KINDS.filter((kind) => servers < 24 || MANY[kind] > 100);
      for (const kind of ["records", ...kinds] as const) {
        const start = performance.now();
        await admin.createKey(kind, kind);
        rows.push(plain(`${shape}: ${kind}: generate`, performance.now() - start, "ms"));
      }
      const [files, values] = [FILES.slice(0, 2), kinds.map((kind) => ({ kind, count: 1 }))];
      for (const delay of [0, 100]) {
        const login = {
          ...cluster.login,
          cluster: delay ? await cluster.delayed(delay) : cluster.login.cluster,
        };
        const where = `${shape}, ${delay} ms away`;
        rows.push(
          ...rowsOf(where, files, describeFile, await timeFiles(sdk, { login, jobs: files })),
          ...rowsOf(where, values, describeValue, await timeValues(sdk, { login, jobs: values })),
        );
      }
    });
  }
  return rows;
}
