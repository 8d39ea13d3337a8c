// Threshold AES, HMAC and KMAC through real servers.

import { createCipheriv, randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Keymoot } from "@keymoot/sdk";
import { BenchCluster } from "../lib/cluster.ts";
import { empAesMs } from "../lib/emp.ts";
import { cpuOfAll, measure, median, samples, wallMs } from "../lib/measure.ts";
import { atMost, plain, type Row } from "../lib/row.ts";
import { type Meter, withMeter } from "../lib/traffic.ts";
import { nativePairingMs } from "../lib/unit.ts";

const BLOCKS = 64;
const REQUESTS = 4;

/** Each with how many calls make a request of some 300,000 ANDs. A message has 32 bytes. */
const FUNCTIONS = [
  { name: "AES-128", kind: "aes", options: { bits: 128, mode: "blocks" }, many: BLOCKS },
  { name: "HMAC-SHA256", kind: "hmac", options: {}, many: 8 },
  { name: "KMAC128", kind: "kmac", options: {}, many: 8 },
] as const;
type Subject = (typeof FUNCTIONS)[number];

/** The cost of a block, 2-of-3. The pools are full before and after, so it includes all preprocessing. */
export async function aes(): Promise<Row[]> {
  const np = await nativePairingMs();
  const ours = await BenchCluster.run({}, async (cluster) => {
    const [kms, secret, blocks] = [await cluster.connect(), randomBytes(16), randomBytes(16 * BLOCKS)];
    const expected = createCipheriv("aes-128-ecb", secret, null).update(blocks);
    await kms.admin.createKey("aes", "aes", { mode: "blocks", secret });
    const requests = async (): Promise<void> => {
      for (let i = 0; i < REQUESTS; i++)
        if (!expected.equals(await kms.aes("aes").encryptBlocks(blocks))) throw new Error("wrong ciphertext");
    };
    const { wall } = await measure(requests, [], 3);
    const { servers } = await measure(() => requests().then(() => rested(cluster)), cluster.pids, 3);
    return { cpu: servers / (REQUESTS * BLOCKS), rate: (1000 * REQUESTS * BLOCKS) / wall };
  });
  return [
    atMost("AES-128 block, all servers' CPU, with preprocessing", ours.cpu / np, "NP", 47),
    plain("AES-128 block, the same in time", ours.cpu, "ms"),
    plain("AES-128, sustained", ours.rate, "blocks/s"),
    plain("AES-128 block, emp-wasm, both parties' CPU", (await empAesMs()) / np, "NP"),
  ];
}

/** Setup and Eval of each function, for quorums of 2, 3 and 5. Bytes are those of all servers together. */
export async function circuits(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const shape of [
    { threshold: 2, servers: 3 },
    { threshold: 3, servers: 5 },
    { threshold: 5, servers: 5 },
  ]) {
    await withMeter(shape, async (cluster, meter) => {
      for (const f of FUNCTIONS) {
        const prefix = `${f.name} ${shape.threshold}-of-${shape.servers}`;
        for (const row of await costsOf(f, cluster, meter))
          rows.push({ ...row, name: `${prefix}, ${row.name}` });
      }
    });
  }
  return rows;
}

/** One run each at 16-of-24. The first call also opens the sitting, and neither finds much in the pool. */
export function circuitsAt24(): Promise<Row[]> {
  return withMeter({ threshold: 16, servers: 24 }, async (cluster, meter) => {
    const [kms, rows] = [await cluster.connect(), [] as Row[]];
    for (const f of FUNCTIONS) {
      const steps = {
        Setup: () => kms.admin.createKey(`${f.kind}-0`, f.kind, f.options),
        "first call": () => evaluate(kms, f, 1),
        "next call": () => evaluate(kms, f, 1),
      };
      for (const [step, action] of Object.entries(steps)) {
        const name = `${f.name} 16-of-24, ${step}`;
        const { bytes } = await meter(["create", "open", "fill", "serve"], async () =>
          rows.push(plain(name, await wallMs(action), "ms")),
        );
        rows.push(plain(name, bytes / 1e6, "MB"));
      }
      await rested(cluster);
    }
    return rows;
  });
}

async function costsOf(f: Subject, cluster: BenchCluster, meter: Meter): Promise<Row[]> {
  const kms = await cluster.connect();
  const rows: Row[] = [];
  const alone = async (name: string, work: "create" | "serve", action: (run: number) => Promise<unknown>) => {
    const runs = [];
    for (let run = 0; run < 3; run++) {
      await rested(cluster);
      let ms = 0;
      const traffic = await meter([work], async () => {
        ms = await wallMs(() => action(run));
      });
      runs.push({ ms, rounds: traffic.rounds, kB: traffic.bytes / 1000 });
    }
    for (const unit of ["ms", "rounds", "kB"] as const)
      rows.push(plain(name, median(runs.map((run) => run[unit])), unit));
  };

  await alone("Setup", "create", (run) => kms.admin.createKey(`${f.kind}-${run}`, f.kind, f.options));
  await evaluate(kms, f, f.many);
  await alone("Eval of one, pool full", "serve", () => evaluate(kms, f, 1));

  await rested(cluster);
  let cpu = 0;
  const { bytes } = await meter(["serve", "fill"], async () => {
    const before = cpuOfAll(cluster.pids);
    for (let i = 0; i < 2; i++) await evaluate(kms, f, f.many);
    await rested(cluster);
    cpu = cpuOfAll(cluster.pids) - before;
  });
  const [name, calls] = [`Eval of each of ${f.many}, with preprocessing`, 2 * f.many];
  return [...rows, plain(name, cpu / calls, "ms of CPU"), plain(name, bytes / calls / 1000, "kB")];
}

function evaluate(kms: Keymoot, { kind }: Subject, calls: number): Promise<unknown> {
  return kind === "aes"
    ? kms.aes("aes-0").encryptBlocks(randomBytes(16 * calls))
    : kms[kind](`${kind}-0`).signMany(samples(calls, 32));
}

/** Waits until the servers have filled their pools, and so are idle. */
async function rested({ pids }: BenchCluster): Promise<void> {
  for (let before = Number.NEGATIVE_INFINITY; cpuOfAll(pids) - before > 2 * pids.length; await sleep(150))
    before = cpuOfAll(pids);
}
