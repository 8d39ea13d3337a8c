// The `keymoot` command on timed CSV: records a second, growth with size, and peak memory.

import { createWriteStream } from "node:fs";
import { readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { type Consumer, KEYMOOT, runNode, type Setting } from "../lib/command.ts";
import { atLeast, atMost, type Row } from "../lib/row.ts";

const RECORD_BYTES = 256;
const RECORDS_A_SECOND = 1000;
const START = Date.UTC(2026, 2, 1);

/** Whole runs of the command, start-up included, at 200,000 and 2,000,000 records. */
export async function commandSpeed(setting: Setting): Promise<Row[]> {
  const count = 2_000_000;
  const [small, large] = [await timeBothWays(setting, count / 10), await timeBothWays(setting, count)];
  return (["encrypt", "decrypt"] as const).flatMap((way) => {
    const [rate, ratio] = [count / large[way], large[way] / small[way]];
    return [
      atLeast(`command ${way}, timed CSV`, rate, "records/s", 100_000),
      atMost(`command ${way}, time at ten times the size`, ratio, "x", 11),
    ];
  });
}

/** Peak resident memory on 2 GB. `cores` is how many the command is told that the machine has. */
export async function commandMemory(
  setting: Setting,
  { bytes = 2e9, cores = 64 }: { bytes?: number; cores?: number } = {},
): Promise<Row[]> {
  const [plain, sealed, probe, peak] = ["in.csv", "in.km", "probe.cjs", "peak"].map((name) =>
    join(setting.dir, `memory-${name}`),
  ) as [string, string, string, string];
  const rows: Row[] = [];
  const measure = async (name: string, args: string[], consumer?: Consumer): Promise<number> => {
    const { written } = await runNode(setting, ["--require", probe, KEYMOOT, ...args], consumer);
    const value = (Number(await readFile(peak, "utf8")) * 1024) / 1e6;
    rows.push(atMost(`command ${name}, peak memory`, value, "MB", 300));
    return written;
  };
  try {
    await writeFile(
      probe,
      `require("node:os").availableParallelism = () => ${cores};
       require("node:module").syncBuiltinESMExports();
       process.on("exit", () =>
         require("node:fs").writeFileSync(${JSON.stringify(peak)}, String(process.resourceUsage().maxRSS)));`,
    );
    const size = await writeCsv(plain, Math.ceil(bytes / RECORD_BYTES));
    const label = `${bytes / 1e9} GB`;
    const encrypt = ["encrypt", plain, "--time-field", "time"];
    await measure(`encrypt, ${label}`, [...encrypt, "-o", sealed]);
    await measure(`encrypt, ${label}, slow consumer`, encrypt, slowly());
    await rm(plain);
    expectSize(await measure(`decrypt, ${label}`, ["decrypt", sealed]), size);
    expectSize(await measure(`decrypt, ${label}, slow consumer`, ["decrypt", sealed], slowly()), size);
    return rows;
  } finally {
    await Promise.all([plain, sealed, probe, peak].map((path) => rm(path, { force: true })));
  }
}

async function timeBothWays(setting: Setting, count: number): Promise<{ encrypt: number; decrypt: number }> {
  const [plain, sealed, back] = ["in.csv", "in.km", "out.csv"].map((name) =>
    join(setting.dir, `speed-${name}`),
  ) as [string, string, string];
  try {
    const size = await writeCsv(plain, count);
    const encrypt = await runNode(setting, [KEYMOOT, "encrypt", plain, "--time-field", "time", "-o", sealed]);
    const decrypt = await runNode(setting, [KEYMOOT, "decrypt", sealed, "-o", back]);
    expectSize((await stat(back)).size, size);
    return { encrypt: encrypt.seconds, decrypt: decrypt.seconds };
  } finally {
    await Promise.all([plain, sealed, back].map((path) => rm(path, { force: true })));
  }
}

/** Stalls for ten seconds, and then for half a second after every 50 MB. */
function slowly(): Consumer {
  let stalls = 0;
  return (written) => (written >= stalls * 50e6 ? sleep(stalls++ === 0 ? 10_000 : 500) : undefined);
}

async function writeCsv(path: string, count: number): Promise<number> {
  function* seconds(): Generator<string> {
    yield "id,time,account,amount,currency,memo\n";
    for (let first = 0; first < count; first += RECORDS_A_SECOND) {
      let text = "";
      for (let id = first; id < Math.min(first + RECORDS_A_SECOND, count); id++) {
        const time = new Date(START + (id * 1000) / RECORDS_A_SECOND).toISOString();
        const row = `${id},${time},AC${(id * 7919) % 1e6},${(id % 99_991) / 100},EUR,`;
        text += `${row.padEnd(RECORD_BYTES - 1, "card payment ")}\n`;
      }
      yield text;
    }
  }
  await pipeline(seconds(), createWriteStream(path));
  return (await stat(path)).size;
}

function expectSize(actual: number, expected: number): void {
  if (actual !== expected) throw new Error(`decrypt gave ${actual} bytes, not ${expected}`);
}
