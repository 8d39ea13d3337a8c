import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Keymoot, KeymootError, type Order, type PolicyOrder } from "@keymoot/sdk";
import { formatTime, messageOf, parseJson, printable, wasm } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { parseDuration } from "../../duration.ts";
import { parseTime } from "../../formats/time.ts";
import { addRule } from "../../policy/amend.ts";
import { explain } from "../../policy/explain.ts";
import { EMPTY_POLICY, Policy } from "../../policy/policy.ts";
import { RIGHTS, type Right } from "../../policy/schema.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { notice, print, printJson, printTable } from "../report.ts";
import { readCluster, withClient } from "../setting.ts";
import { readText, readTextOrStdin } from "../text-file.ts";
import { parseWindow, type WindowFlags } from "../window.ts";
import { apply, type OrderFlags, submit } from "./orders.ts";

interface RequestFlags extends WindowFlags, OrderFlags {
  op: string;
  domain?: string;
  left?: string[];
  right?: string[];
  recipient?: string[];
  owner?: string[];
  label?: Record<string, string>;
}

export async function show({ json }: OrderFlags, command: Command): Promise<void> {
  const policy = await withClient(command, inForce);
  if (json) printJson(policy);
  else process.stdout.write(policy.text);
}

export function edit(flags: OrderFlags, command: Command): Promise<void> {
  return withClient(command, async (kms) => {
    const { text, number } = await inForce(kms);
    const folder = mkdtempSync(join(tmpdir(), "keymoot-"));
    const file = join(folder, "policy.yaml");
    writeFileSync(file, text);
    // The variable may hold arguments too, so it goes through the shell, and the file's name does not.
    const editor = process.env.VISUAL || process.env.EDITOR || "vi";
    const { status } = spawnSync("sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: "inherit" });
    try {
      if (status !== 0) throw new Error("the editor failed, so nothing was changed");
      const edited = readText(file);
      if (edited === text) notice("the policy is unchanged");
      else await propose(kms, command, { text: edited, number }, flags);
    } catch (error) {
      notice(`your edit is kept in ${file}`);
      throw error;
    }
    rmSync(folder, { recursive: true });
  });
}

export function applyFile(file: string, flags: OrderFlags, command: Command): Promise<void> {
  return withClient(command, async (kms) => {
    const text = readTextOrStdin(file);
    if (!/^\s*\{.*"signatures"\s*:/s.test(text))
      return propose(kms, command, { text, number: (await inForce(kms)).number }, flags);
    if (flags.order !== undefined)
      throw new KeymootError(
        "INVALID_INPUT",
        `${file} is an order already: sign it, or apply it without --order`,
      );
    await apply(kms, parseJson(file, text) as Order, flags);
  });
}

export async function allow(
  who: string,
  flags: RequestFlags & { key?: string; name?: string; dataset?: string; expires?: string; quota?: string },
  command: Command,
): Promise<void> {
  const operations = flags.op
    .split(",")
    .map((operation) => (operation.trim() === "*" ? "*" : toRight(operation)));
  const key = flags.key ?? (flags.op === "audit" ? "*" : undefined);
  if (key === undefined)
    throw new KeymootError("INVALID_INPUT", 'give --key NAME, or --key "*" for every key');
  const { from, to } = await parseWindow(flags);
  const expires = parseExpiry(flags);
  if (expires !== undefined && expires <= Date.now())
    throw new KeymootError("INVALID_INPUT", `--expires is in the past: ${formatTime(expires)}`);
  const time = (ms: number | undefined): string | undefined =>
    ms === undefined ? undefined : formatTime(ms);
  const rule = {
    ...{ key, operations, dataset: flags.dataset, labels: flags.label },
    ...{ domain: flags.domain, left: flags.left, right: flags.right, recipients: flags.recipient },
    owners: flags.owner,
    ...{ from: time(from), to: time(to), expires: time(expires), quota: parseQuota(flags.quota) },
  };
  return withClient(command, async (kms) => {
    const { text, number } = await inForce(kms);
    const amended = addRule(text, readCluster(command), { who, name: flags.name }, rule);
    await propose(kms, command, { text: amended.text, number }, flags);
    if (!flags.json && amended.name !== who) print(`this identity is named ${amended.name}`);
  });
}

export async function check(
  who: string | undefined,
  flags: RequestFlags & { file?: string; key: string; dataset: string },
  command: Command,
): Promise<void> {
  for (const flag of ["recipient", "owner"] as const) {
    if ((flags[flag]?.length ?? 0) > 1)
      throw new KeymootError("INVALID_INPUT", `a request has one ${flag}: check each in turn`);
  }
  const text =
    flags.file === undefined ? (await withClient(command, inForce)).text : readTextOrStdin(flags.file);
  const policy = new Policy(text, readCluster(command));
  if (who === undefined) return flags.json ? printJson({ valid: true }) : print("the policy is valid");

  const principal = who.startsWith("km1-") ? (policy.nameOf(wasm.channelKeyOf(who)) ?? who) : who;
  const request = {
    operation: toRight(flags.op),
    key: flags.key,
    dataset: flags.dataset,
    labels: flags.label ?? {},
    ...{ domain: flags.domain, left: flags.left, right: flags.right, recipient: flags.recipient?.[0] },
    owner: flags.owner?.[0],
    ...(await parseWindow(flags)),
  };
  const explanation = explain(policy, principal, request, Date.now());
  if (flags.json) printJson(explanation);
  else {
    print(`${explanation.allowed ? "allowed" : "denied"}: ${printable(explanation.summary)}`);
    printTable(explanation.rules.map(({ line, verdict }) => [`  rule at line ${line}`, verdict]));
  }
  if (!explanation.allowed) process.exitCode = EXIT_CODES.DENIED;
}

async function inForce(kms: Keymoot): Promise<PolicyOrder> {
  return (await kms.admin.policy()) ?? { number: 0, text: EMPTY_POLICY };
}

/** Checks `text` as the servers will, and submits it in place of policy `number`. */
function propose(
  kms: Keymoot,
  command: Command,
  { text, number }: PolicyOrder,
  flags: OrderFlags,
): Promise<void> {
  new Policy(text, readCluster(command));
  return submit(kms, kms.admin.draftPolicy(text, number), flags);
}

function toRight(text: string): Right {
  const right = RIGHTS.find((known) => known === text.trim());
  if (!right) throw new KeymootError("INVALID_INPUT", `--op must be one of ${RIGHTS.join(", ")}`);
  return right;
}

function parseExpiry({ expires, tz }: { expires?: string; tz?: string }): number | undefined {
  if (expires === undefined) return undefined;
  const duration = parseDuration(expires);
  try {
    return duration === undefined ? parseTime(expires, tz) : Math.ceil((Date.now() + duration) / 1000) * 1000;
  } catch (error) {
    throw new KeymootError(
      "INVALID_INPUT",
      `--expires is neither a duration, such as 8h, nor a time: ${messageOf(error)}`,
    );
  }
}

function parseQuota(text: string | undefined): { elements: string; per: string } | undefined {
  if (text === undefined) return undefined;
  const [, elements, per] = /^(\d+)\/(.+)$/.exec(text) ?? [];
  if (elements && per && parseDuration(per)) return { elements, per };
  throw new KeymootError("INVALID_INPUT", "--quota must be a number and a period, such as 1000/1h");
}
