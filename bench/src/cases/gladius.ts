// Gladius on a 2-of-3 cluster. The paper's decryption takes 4.99 s and 136,491 rounds, on other machines.

import { setTimeout as sleep } from "node:timers/promises";
import type { GladiusKey } from "@keymoot/sdk";
import { openSdkPage } from "../../../e2e/harness/sdk-page.ts";
import { BenchCluster } from "../lib/cluster.ts";
import { measure, median } from "../lib/measure.ts";
import { atMost, plain, type Row } from "../lib/row.ts";
import { type Meter, withMeter } from "../lib/traffic.ts";
import { nativePairingMs } from "../lib/unit.ts";

/** The paper's, and the default. */
const SETS = ["hispaniensis-1024", "pompeii-1024"];
const OTHER_SETS = ["fulham-1024", "pompeii-2304", "fulham-2304", "hispaniensis-2048"];
/** How many decryptions a full pool covers, and the most in one request. */
const POOL = 16;
const SHAPE = { threshold: 2, servers: 3 };
const MESSAGE = "a message of some thirty-two bytes";

export function gladius(sets = SETS): Promise<Row[]> {
  return withMeter(SHAPE, async (cluster, meter) => {
    const rows: Row[] = [];
    for (const set of sets) rows.push(...(await nearby(cluster, meter, set)));
    return rows;
  });
}

export function gladiusOtherSets(): Promise<Row[]> {
  return gladius(OTHER_SETS);
}

async function nearby(cluster: BenchCluster, meter: Meter, set: string): Promise<Row[]> {
  const { key, decrypt, generationMs } = await create(cluster, set);
  const [np, publicKey, large] = [await nativePairingMs(), await key.publicKey(), new Uint8Array(32 << 20)];
  const encryption = await measure(() => publicKey.encrypt(MESSAGE), [], 21);
  const bulk = await measure(() => publicKey.encrypt(large), [], 3);

  // With no pause between them, requests find the pool empty and fill it themselves.
  for (let i = 0; i < 3; i++) await decrypt(POOL);
  const batch = await measure(() => decrypt(POOL), [], 3);
  const cold = await measure(() => decrypt(1), cluster.pids, 21);

  const pooled = await fromThePool(meter, () => decrypt(1), 7);
  await poolFilled(meter);
  const once = (): Promise<void> => decrypt(1).then(() => poolFilled(meter));
  const [fill, serve] = [await meter(["fill"], once), await meter(["serve"], once)];

  const name = (what: string): string => `Gladius ${set}: ${what}`;
  const target = SETS.includes(set) ? atMost : plain;
  return [
    target(name("decrypt with preprocessing"), cold.wall / np, "NP", 600),
    plain(name("the same"), cold.wall, "ms"),
    plain(name("the same, CPU of all servers"), cold.servers, "ms"),
    plain(name(`the same, each of ${POOL} at once`), batch.wall / POOL, "ms"),
    plain(name("decrypt from the pool"), pooled, "ms"),
    target(name("rounds with preprocessing"), fill.rounds + serve.rounds, "rounds", 300),
    plain(name("rounds from the pool"), serve.rounds, "rounds"),
    plain(name("a server sends, preprocessing"), fill.bytes / SHAPE.servers / 1000, "KB"),
    plain(name("a server sends, from the pool"), serve.bytes / SHAPE.servers / 1000, "KB"),
    plain(name("key generation"), generationMs, "ms"),
    plain(name("encrypt a short message"), encryption.wall, "ms"),
    plain(name("encrypt a long one"), large.length / 1000 / bulk.wall, "MB/s"),
  ];
}

/** With a round trip of 20 ms between the servers. */
export function gladiusFar(): Promise<Row[]> {
  return withMeter({ ...SHAPE, roundTripMs: 20 }, async (cluster, meter) => {
    const rows: Row[] = [];
    for (const set of SETS) {
      const { decrypt, generationMs } = await create(cluster, set);
      await decrypt(1);
      const cold = await measure(() => decrypt(1), [], 3);
      const pooled = await fromThePool(meter, () => decrypt(1), 3);
      const batch = await fromThePool(meter, () => decrypt(POOL), 1);
      await poolFilled(meter);
      const name = (what: string): string => `Gladius ${set}, 20 ms apart: ${what}`;
      rows.push(
        plain(name("with preprocessing"), cold.wall, "ms"),
        plain(name("from the pool"), pooled, "ms"),
        plain(name(`${POOL} from the pool`), batch, "ms"),
        plain(name("key generation"), generationMs, "ms"),
      );
    }
    return rows;
  });
}

export function gladiusBrowser(): Promise<Row[]> {
  return BenchCluster.run({}, async (cluster) => {
    const [kms, tab, rows] = [await cluster.connect(), await openSdkPage(), [] as Row[]];
    try {
      for (const set of SETS) {
        await kms.admin.createKey(set, "gladius", { parameters: set });
        const exported = (await kms.gladius(set).publicKey()).export();
        await tab.reload();
        const { first, later } = await tab.evaluate(
          async (sdk, { exported, message }) => {
            const times = [performance.now()];
            const publicKey = await sdk.importGladiusKey(exported);
            while (times.length < 52) {
              await publicKey.encrypt(message);
              times.push(performance.now());
            }
            const [first = 0, ...later] = times.slice(1).map((time, i) => time - (times[i] ?? 0));
            return { first, later };
          },
          { exported, message: MESSAGE },
        );
        rows.push(
          plain(`Chromium, Gladius ${set}: load, import, encrypt`, first, "ms"),
          plain(`Chromium, Gladius ${set}: encrypt a short message`, median(later), "ms"),
        );
      }
      return rows;
    } finally {
      await tab.close();
    }
  });
}

async function create(
  cluster: BenchCluster,
  set: string,
): Promise<{ key: GladiusKey; decrypt(count: number): Promise<void>; generationMs: number }> {
  const kms = await cluster.connect();
  // The servers load and compile their module for their first joint key.
  await kms.admin.createKey(`before-${set}`, "gladius");
  const generationMs = await timed(() => kms.admin.createKey(set, "gladius", { parameters: set }));
  const key = kms.gladius(set);
  const ciphertexts = await Promise.all(Array.from({ length: POOL }, () => key.encrypt(MESSAGE)));
  const decrypt = async (count: number): Promise<void> => {
    const messages = await key.decrypt(ciphertexts.slice(0, count));
    if (messages.some((message) => Buffer.from(message).toString() !== MESSAGE))
      throw new Error("a wrong message");
  };
  return { key, decrypt, generationMs };
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median wall time. A request that comes while the pool is being filled waits for that, so none does. */
async function fromThePool(meter: Meter, work: () => Promise<unknown>, runs: number): Promise<number> {
  const times: number[] = [];
  while (times.length < runs) times.push(await poolFilled(meter).then(() => timed(work)));
  return median(times);
}

async function poolFilled(meter: Meter): Promise<void> {
  while ((await meter(["fill"], () => sleep(700))).rounds > 0);
}
