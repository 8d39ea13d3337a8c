// The SDK in headless Chromium. A page cannot read its CPU time, so these are wall times on its own
// thread, and include the wait for the servers.

import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import {
  firstResultMs,
  longestStallMs,
  memoryByRound,
  roundTrip,
} from "../../../e2e/harness/page-measures.ts";
import { openSdkPage, type SdkPage, type SdkPageOptions } from "../../../e2e/harness/sdk-page.ts";
import { BenchCluster } from "../lib/cluster.ts";
import { median } from "../lib/measure.ts";
import { atMost, plain, type Row } from "../lib/row.ts";
import { nativePairingMs } from "../lib/unit.ts";

export function browser(): Promise<Row[]> {
  return inPage({}, async (tab, { login }) => {
    const np = await nativePairingMs();
    const firsts: number[] = [];
    while (firsts.length < 5) firsts.push(await firstResultMs(tab, login));
    await tab.reload();
    const stall = await longestStallMs(tab, roundTrip, { ...login, records: 100_000 });

    const perItem = await tab.evaluate(async (sdk, login) => {
      const kms = await sdk.connect({ ...login, threads: 0 });
      const rows = Array.from({ length: 1024 }, (_, i) => String(i).padEnd(256));
      const times: Record<string, number> = {};
      const time = async <T>(name: string, work: () => Promise<T>, items = rows.length): Promise<T> => {
        const result = await work();
        const start = performance.now();
        let runs = 0;
        for (; performance.now() - start < 500; runs++) await work();
        times[name] = (performance.now() - start) / runs / items;
        return result;
      };
      for (const scheme of ["keytree", "hise", "atse"] as const) {
        const key = kms.records(scheme === "atse" ? "atse" : "default");
        const file = await time(`${scheme} encrypt, a record`, () => key.encrypt(rows, { scheme }));
        await time(`${scheme} decrypt, a record`, async () => {
          for await (const _ of key.decrypt(file));
        });
      }
      await time("OPRF, an input", () => kms.oprf("oprf").evaluate(rows));
      await time("BLS sign, a message", () => kms.bls("bls").sign(rows));
      await time("DiSE wrap, a value", () => kms.secrets("secrets").wrapMany(rows));
      await time("HMAC, a message of 256 bytes", () => kms.hmac("hmac").sign(rows[0] as string), 1);
      return times;
    }, login);

    const module = readFileSync(new URL("../../sdk-ts/wasm/browser_bg.wasm", import.meta.url));
    return [
      atMost("browser WASM, gzipped", gzipSync(module, { level: 9 }).length / 1000, "KB", 300),
      atMost("Chromium, from connect to the first result", median(firsts), "ms", 300),
      atMost("Chromium, longest stall over 100,000 records", stall, "ms", 50),
      ...Object.entries(perItem).map(([name, ms]) => plain(`Chromium, ${name}`, ms / np, "NP")),
    ];
  });
}

export function browserMemory(): Promise<Row[]> {
  return inPage({ isolated: true }, async (tab, { login }) => {
    const sizes = await memoryByRound(tab, { ...login, rounds: 5, callsPerRound: 20_000, decryptEvery: 50 });
    return sizes.map((bytes, i) =>
      plain(`Chromium, memory after ${20_000 * (i + 1)} calls`, bytes / 1e6, "MB"),
    );
  });
}

function inPage(
  options: SdkPageOptions,
  use: (tab: SdkPage, cluster: BenchCluster) => Promise<Row[]>,
): Promise<Row[]> {
  return BenchCluster.run({ kinds: ["atse", "oprf", "bls", "secrets", "hmac"] }, async (cluster) => {
    const tab = await openSdkPage(options);
    return use(tab, cluster).finally(() => tab.close());
  });
}
