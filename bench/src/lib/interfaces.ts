import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as sdk from "@keymoot/sdk";
import { openSdkPage } from "../../../e2e/harness/sdk-page.ts";
import type { BenchCluster } from "./cluster.ts";
import { settingOf } from "./command.ts";
import { timeFileCommands, timeValueCommands } from "./command-jobs.ts";
import { type FileJob, type Times, timeFiles, timeValues, type ValueJob } from "./jobs.ts";
import { plain, type Row } from "./row.ts";

interface Plan {
  files: FileJob[];
  values: ValueJob[];
  /** The round trip between the client and the servers. */
  delayMs?: number;
}

/** Times the same jobs through the SDK in Node, the command, and the SDK in Chromium. */
export async function throughEachInterface(
  bench: BenchCluster,
  { files, values, delayMs }: Plan,
): Promise<Row[]> {
  const login = { ...bench.login, ...(delayMs ? { cluster: await bench.delayed(delayMs) } : {}) };
  const names = [...files.map(describe), ...values.map(({ kind, count }) => `${kind}, ${count}`)];
  const rowsOf = (where: string, times: Times[]): Row[] =>
    names.flatMap((name, i) =>
      Object.entries(times[i] ?? {}).map(([operation, ms]) =>
        plain(`${where}: ${name}: ${operation}`, ms, "ms"),
      ),
    );

  const inNode = [
    ...(await timeFiles(sdk, { login, jobs: files })),
    ...(await timeValues(sdk, { login, jobs: values })),
  ];

  await writeFile(join(bench.dir, "seen.json"), JSON.stringify(login.cluster));
  const [setting, byCommand] = [settingOf(bench.dir, "seen.json"), [] as Times[]];
  for (const job of files) byCommand.push(await timeFileCommands(setting, job));
  for (const job of values) byCommand.push(await timeValueCommands(setting, job));

  const tab = await openSdkPage();
  try {
    const inPage = [
      ...(await tab.evaluate(timeFiles, { login, jobs: files })),
      ...(await tab.evaluate(timeValues, { login, jobs: values })),
    ];
    return [...rowsOf("Node", inNode), ...rowsOf("Chromium", inPage), ...rowsOf("command", byCommand)];
  } finally {
    await tab.close();
  }
}

function describe({ scheme, count, bytes, rate, shuffled }: FileJob): string {
  return `${scheme}, ${count} of ${bytes} B${rate ? `, ${rate}/s` : ""}${shuffled ? ", shuffled" : ""}`;
}
