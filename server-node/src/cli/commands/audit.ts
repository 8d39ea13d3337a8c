import { existsSync } from "node:fs";
import { type AuditHead, KeymootError, type Unreached } from "@keymoot/sdk";
import { counted, nameServers, printable } from "@keymoot/sdk/internal";
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../../duration.ts";
import { type Layout, printAccesses } from "../audit-report.ts";
import { localFileOption } from "../options.ts";
import { writeJson } from "../output.ts";
import { notice, print, printJson } from "../report.ts";
import { withClient } from "../setting.ts";
import { readJson } from "../text-file.ts";
import { addWindowOptions, parseWindow, type WindowFlags } from "../window.ts";

interface QueryFlags extends WindowFlags, Layout {
  principal?: string;
  key?: string;
  timeout?: number;
}

export function addAuditCommands(program: Command): void {
  const audit = program.command("audit").description("who was given which keys");
  addWindowOptions(audit.command("query"), "only accesses")
    .description("merge all the servers' logs into one row for each access")
    .option("--principal <name>", "only this principal's")
    .option("--key <name>", "only this key's")
    .addOption(
      new Option("--format <format>", "how to print").choices(["table", "json", "csv"]).default("table"),
    )
    .addOption(new Option("--json", "the same as --format json").implies({ format: "json" }))
    .addOption(new Option("--csv", "the same as --format csv").implies({ format: "csv" }).conflicts("json"))
    .option("--ranges", "in a table or CSV, a row for each separate range of records")
    .addOption(timeoutOption())
    .action(query);

  audit
    .command("verify")
    .description("check every server's log for edits and gaps")
    .option(
      "--heads <file>",
      "also check that no log was cut short or rewritten since these heads were saved",
    )
    .addOption(localFileOption("--save <file>", "save the heads, if the logs are whole"))
    .option("--json", "print JSON")
    .addOption(timeoutOption())
    .action(verify);
}

function timeoutOption(): Option {
  return new Option("--timeout <duration>", "how long a server may take over its log").argParser((text) => {
    const ms = parseDuration(text);
    if (ms === undefined) throw new InvalidArgumentError("It must be a duration, such as 30m.");
    return ms;
  });
}

async function query(flags: QueryFlags, command: Command): Promise<void> {
  const filter = { principal: flags.principal, key: flags.key, ...(await parseWindow(flags)) };
  const { accesses, unreached } = await withClient(command, (kms) =>
    kms.audit.query({ ...filter, timeoutMs: flags.timeout }),
  );
  await printAccesses(accesses, unreached, flags);
  warnUnreached(unreached, "what it alone logged is missing here");
}

async function verify(
  { heads, save, json, timeout }: { heads?: string; save?: string; json?: boolean; timeout?: number },
  command: Command,
): Promise<void> {
  // Heads that are about to be replaced are checked first, or saving would wipe out the evidence.
  const files = new Set([heads, save !== undefined && existsSync(save) ? save : undefined]);
  const saved = [...files].flatMap((file) => (file === undefined ? [] : readHeads(file)));
  const { logs, unreached } = await withClient(command, (kms) =>
    kms.audit.verify({ saved, timeoutMs: timeout }),
  );

  if (json) printJson({ logs, unreached });
  else {
    for (const { server, head, problems } of logs) {
      if (problems.length === 0)
        print(`server ${server}: whole, ${counted(head.length, "entry", "entries")}`);
      for (const problem of problems) print(`server ${server}: ${printable(problem)}`);
    }
  }
  warnUnreached(unreached, "it was not checked");
  const damaged = logs.filter(({ problems }) => problems.length > 0).map(({ server }) => server);
  if (damaged.length > 0)
    throw new KeymootError("DAMAGED_DATA", `the audit log is damaged on ${nameServers(damaged)}`);
  if (save !== undefined) {
    const kept = saved.filter((head) => unreached.some(({ server }) => server === head.server));
    await writeJson(save, { version: 1, heads: [...logs.map(({ head }) => head), ...kept] });
  }
  if (unreached.length > 0) throw new KeymootError("NO_QUORUM", "not every log was checked");
}

function readHeads(file: string): AuditHead[] {
  const { version, heads } = (readJson(file) ?? {}) as {
    version?: unknown;
    heads?: unknown;
  };
  if (version === 1 && Array.isArray(heads)) return heads;
  throw new KeymootError(
    "INVALID_INPUT",
    `${file} is not a file of heads from \`keymoot audit verify --save\``,
  );
}

function warnUnreached(unreached: Unreached[], consequence: string): void {
  for (const { server, message } of unreached)
    notice(`warning: could not read the log of server ${server}, so ${consequence} (${message})`);
}
