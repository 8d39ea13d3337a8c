// Records of 256 bytes, one a leaf, 1,024 a batch, on a 2-of-3 cluster.

import type { Keymoot, Scheme } from "@keymoot/sdk";
import { BenchCluster } from "../lib/cluster.ts";
import { drain, measure, median, samples } from "../lib/measure.ts";
import { atLeast, atMost, plain, type Row } from "../lib/row.ts";
import { nativePairingMs } from "../lib/unit.ts";

const BATCH = 1024;
const TARGETS = {
  keytree: { encrypt: 2.3, decrypt: 0.03 },
  hise: { encrypt: 3.9, decrypt: 4.3 },
  atse: { encrypt: 2.9, decrypt: 8 },
};

/** The client's CPU time on one thread, for a file of one batch: all encoding, checks and networking. */
export function records(scheme: Scheme): Promise<Row[]> {
  return BenchCluster.run({ kinds: scheme === "atse" ? ["atse"] : [] }, async (cluster) => {
    const key = (await cluster.connect()).records(scheme === "atse" ? "atse" : "default");
    const rows = samples(BATCH, 256);
    const file = await key.encrypt(rows, { scheme });
    const np = await nativePairingMs();
    const encrypt = await measure(() => key.encrypt(rows, { scheme }), [], 3);

    const times = scheme === "keytree" ? 40 : 1;
    const read = async (): Promise<void> => {
      for (let i = 0; i < times; i++) await drain(key.decrypt(file), BATCH);
    };
    const decrypt = await measure(read, cluster.pids, 3);
    const results = [
      atMost(`${scheme} encrypt, a record`, encrypt.client / BATCH / np, "NP", TARGETS[scheme].encrypt),
      atMost(
        `${scheme} decrypt, a record`,
        decrypt.client / times / BATCH / np,
        "NP",
        TARGETS[scheme].decrypt,
      ),
      plain(`${scheme} overhead, a record`, file.length / BATCH - 256, "bytes"),
    ];
    if (scheme !== "atse") return results;

    // Short requests, so that the client never tires of waiting and asks a third server too.
    const inParts = async (): Promise<void> => {
      for (let at = 0; at < BATCH; at += 256) await drain(key.decrypt(file, { range: [at, at + 256] }), 256);
    };
    const served = await measure(inParts, cluster.pids, 3);
    return [
      ...results,
      atMost("atse decrypt, a record, each server", served.servers / 2 / BATCH / np, "NP", 4),
    ];
  });
}

/** Two worker threads against the caller's alone. The servers share the same cores. */
export function threads(): Promise<Row[]> {
  return BenchCluster.run({}, async (cluster) => {
    const [one, two] = [await cluster.connect(), await cluster.connect({ threads: 2 })];
    const rows = samples(4 * BATCH, 256);
    const file = await two.records("default").encrypt(rows.slice(0, 2 * BATCH), { scheme: "hise" });
    const gain = async (name: string, work: (kms: Keymoot) => Promise<unknown>): Promise<Row> => {
      const [slow, fast] = [await measure(() => work(one), [], 1), await measure(() => work(two), [], 3)];
      return atLeast(`two threads, ${name}`, slow.wall / fast.wall, "x", 1.8);
    };
    return [
      await gain("keytree encrypt", (kms) => kms.records("default").encrypt(rows)),
      await gain("hise decrypt", (kms) => drain(kms.records("default").decrypt(file), 2 * BATCH)),
    ];
  });
}

/** Small requests, and what a hung server adds to one. */
export function latency(): Promise<Row[]> {
  return BenchCluster.run({}, async (cluster) => {
    const key = (await cluster.connect()).records("default");
    const file = await key.encrypt(samples(BATCH, 256));
    const readOne = (kms = key): Promise<void> => drain(kms.decrypt(file, { range: [700, 701] }), 1);
    const [write, read] = [await measure(() => key.encrypt(["one"]), [], 21), await measure(readOne, [], 21)];

    const delays: number[] = [];
    for (const [i, pid] of cluster.pids.entries()) {
      const eager = (await cluster.connect({ prefer: [i + 1] })).records("default");
      await readOne(eager);
      process.kill(pid, "SIGSTOP");
      const start = performance.now();
      await readOne(eager).finally(() => process.kill(pid, "SIGCONT"));
      delays.push(performance.now() - start - read.wall);
    }
    return [
      plain("encrypt one record", write.wall, "ms"),
      plain("decrypt one record of a batch", read.wall, "ms"),
      atMost("delay from one hung server", median(delays), "ms", 1000),
    ];
  });
}
