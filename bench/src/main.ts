// npm run bench -- [--only NAME] [--json FILE] [--chart FILE]

import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { access } from "./cases/access.ts";
import { browser, browserMemory } from "./cases/browser.ts";
import { aes, circuits, circuitsAt24 } from "./cases/circuits.ts";
import { commandMemory, commandSpeed } from "./cases/command.ts";
import { gladius, gladiusBrowser, gladiusFar, gladiusOtherSets } from "./cases/gladius.ts";
import { oprf, oprfTables } from "./cases/oprf.ts";
import { pairing } from "./cases/pairing.ts";
import { latency, records, threads } from "./cases/records.ts";
import { schemes } from "./cases/schemes.ts";
import { soak } from "./cases/soak.ts";
import { clusters, million, sweep } from "./cases/sweep.ts";
import { timing } from "./cases/timing.ts";
import { chartOf } from "./lib/chart.ts";
import { BenchCluster } from "./lib/cluster.ts";
import { type Setting, settingOf } from "./lib/command.ts";
import type { Row } from "./lib/row.ts";

type Cases = Record<string, () => Promise<Row[]>>;

const USUAL: Cases = {
  pairing,
  keytree: () => records("keytree"),
  hise: () => records("hise"),
  atse: () => records("atse"),
  oprf,
  aes,
  gladius: () => gladius(),
  threads,
  latency,
  access,
  command: () => withCommand(commandSpeed),
};

/** These take minutes each, or need Chromium, so they run only by name. */
const LONG: Cases = {
  memory: () => withCommand(commandMemory),
  "oprf-tables": oprfTables,
  schemes: () => schemes(2, 3),
  "schemes-24": () => schemes(8, 24),
  browser,
  "browser-memory": browserMemory,
  circuits,
  "circuits-24": circuitsAt24,
  "gladius-far": gladiusFar,
  "gladius-sets": gladiusOtherSets,
  "gladius-browser": gladiusBrowser,
  sweep,
  million,
  clusters,
  soak: () => soak(),
  timing,
};

const { values } = parseArgs({
  options: { only: { type: "string", multiple: true }, json: { type: "string" }, chart: { type: "string" } },
});
const cases = new Map(Object.entries({ ...USUAL, ...LONG }));
const names = values.only?.flatMap((list) => list.split(",")) ?? Object.keys(USUAL);
if (!names.every((name) => cases.has(name))) {
  console.error(`--only takes one or more of: ${[...cases.keys()].join(", ")}`);
  process.exit(2);
}

console.log(`${cpus()[0]?.model}, ${cpus().length} cores, Node ${process.version}`);
const results: Row[] = [];
for (const name of names) {
  for (const row of (await cases.get(name)?.()) ?? []) {
    results.push(row);
    const value = row.value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
    const verdict =
      row.target === undefined ? "" : `${row.met ? "met" : "MISSED"}: ${row.target.toLocaleString("en-US")}`;
    console.log(`${row.name.padEnd(64)}${value.padStart(10)} ${row.unit.padEnd(10)} ${verdict}`.trimEnd());
  }
  const complete = results.map((row) => ({ ...row, target: row.target ?? null, met: row.met ?? null }));
  save(values.json, `${JSON.stringify(complete, null, 2)}\n`);
  save(values.chart, chartOf(results));
}
if (!values.only) console.log(`With --only, also: ${Object.keys(LONG).join(", ")}`);

function withCommand(run: (setting: Setting) => Promise<Row[]>): Promise<Row[]> {
  return BenchCluster.run({}, ({ dir }) => run(settingOf(dir)));
}

function save(file: string | undefined, text: string): void {
  if (file) writeFileSync(resolve(process.env.INIT_CWD ?? "", file), text);
}
