// The same operations through the command. Each time is a whole run, with its start-up.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Kind } from "@keymoot/sdk";
import { KEYMOOT, runNode, type Setting } from "./command.ts";
import type { FileJob, Times, ValueJob } from "./jobs.ts";

const LINE_COMMANDS: Partial<Record<Kind, string>> = { oprf: "oprf", bls: "sign" };

async function ms(setting: Setting, line: string): Promise<number> {
  return 1000 * (await runNode(setting, [KEYMOOT, ...line.split(" ")])).seconds;
}

export async function timeFileCommands(
  setting: Setting,
  { scheme, count, bytes, rate, shuffled }: FileJob,
): Promise<Times> {
  const at = (ms: number): string => new Date(1.8e12 + ms).toISOString();
  const row = (i: number): string => {
    const place = shuffled ? (i * 7919) % count : i;
    return (rate ? `${at((1000 * place) / rate)},` : "").padEnd(bytes, "x");
  };
  const rows = Array.from({ length: count }, (_, i) => `${row(i)}\n`);
  await writeFile(join(setting.dir, "rows"), (rate ? "time,memo\n" : "") + rows.join(""));
  const format = rate ? "--format csv --time-field time" : "--format lines";
  const key = scheme === "atse" ? "atse" : "default";
  return {
    encrypt: await ms(setting, `encrypt rows -o rows.km ${format} --scheme ${scheme} --key ${key}`),
    decrypt: await ms(setting, "decrypt rows.km"),
    "decrypt a third": await ms(
      setting,
      `decrypt rows.km --range ${Math.floor(count / 7)}:${Math.ceil(count * 0.47)}`,
    ),
    ...(rate && {
      "decrypt two seconds": await ms(setting, `decrypt rows.km --from ${at(3000)} --to ${at(5000)}`),
    }),
  };
}

/** Only the commands that take a value a line have a figure for many. */
export async function timeValueCommands(setting: Setting, { kind, count }: ValueJob): Promise<Times> {
  const values = Array.from({ length: count }, (_, i) => `value number ${i} of a benchmark`);
  await writeFile(join(setting.dir, "values"), values.join("\n"));
  const command = LINE_COMMANDS[kind];
  if (command)
    return {
      [command === "oprf" ? "evaluate" : command]: await ms(setting, `${command} values --key ${kind}`),
    };
  if (count > 1 || kind === "atse") return {};
  if (kind.endsWith("mac") || kind === "aes") return { mac: await ms(setting, `mac values --key ${kind}`) };
  return {
    wrap: await ms(setting, `wrap values -o wrapped --key ${kind}`),
    unwrap: await ms(setting, `unwrap wrapped --key ${kind}`),
  };
}
