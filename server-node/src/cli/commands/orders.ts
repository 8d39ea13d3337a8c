// Orders: how a change gathers its administrators' signatures and is carried out.

import { type Keymoot, KeymootError, type Order } from "@keymoot/sdk";
import { isCircuitKind, printable } from "@keymoot/sdk/internal";
import type { Command, Option } from "commander";
import { hexFileOption, readKeyFile } from "../key-file.ts";
import { localFileOption } from "../options.ts";
import { writeJson } from "../output.ts";
import { print, printJson } from "../report.ts";
import { withClient } from "../setting.ts";
import { readJson } from "../text-file.ts";

export interface OrderFlags {
  order?: string;
  json?: boolean;
  /** The key that the order imports. */
  secret?: Uint8Array;
}

export function orderOption(): Option {
  return localFileOption(
    "--order <file>",
    "change nothing, but write the order to a file for other administrators to sign",
  );
}

export function addOrderCommands(program: Command): void {
  const order = program
    .command("order")
    .description("changes that wait in a file for administrators' signatures");
  order
    .command("show <file>")
    .description("show what an order would do, and who has signed it")
    .option("--json", "print JSON")
    .action((file: string, { json }: OrderFlags, command: Command) =>
      withClient(command, async (kms) =>
        json ? printJson(kms.admin.examine(readOrder(file))) : printOrder(kms, readOrder(file)),
      ),
    );
  addSignCommand(order);
  order
    .command("apply <file>")
    .description("carry out an order that has enough signatures")
    .addOption(hexFileOption())
    .option("--json", "print JSON")
    .action((file: string, { json, hexFile }: OrderFlags & { hexFile?: string }, command: Command) =>
      withClient(command, (kms) =>
        apply(kms, readOrder(file), {
          json,
          secret: hexFile === undefined ? undefined : readKeyFile(hexFile),
        }),
      ),
    );
}

export function addSignCommand(parent: Command): void {
  parent
    .command("sign <file>")
    .description("add your signature to the order in a file, offline")
    .action((file: string, _: unknown, command: Command) =>
      withClient(command, async (kms) => {
        const signed = kms.admin.sign(readOrder(file));
        await writeJson(file, signed);
        printOrder(kms, signed);
      }),
    );
}

/** Signs a new order, and carries it out, or leaves it in the file that `--order` names. */
export async function submit(kms: Keymoot, draft: Order, flags: OrderFlags): Promise<void> {
  const { signaturesNeeded } = kms.admin;
  if (flags.order === undefined && signaturesNeeded > 1) {
    throw new KeymootError(
      "DENIED",
      `this needs ${signaturesNeeded} administrators' signatures: add --order FILE, and pass that file on`,
    );
  }
  const signed = kms.admin.sign(draft);
  if (flags.order === undefined) return apply(kms, signed, flags);
  await writeJson(flags.order, signed);
  if (flags.json) return printJson({ order: flags.order, signatures: 1, signaturesNeeded });
  print(`wrote ${flags.order}, with 1 of the ${signaturesNeeded} signatures that it needs`);
  print("Others add theirs with `keymoot order sign`; `keymoot order apply` carries it out.");
}

export async function apply(kms: Keymoot, order: Order, { json, secret }: OrderFlags): Promise<void> {
  const { key } = await kms.admin.apply(order, { secret }).finally(() => secret?.fill(0));
  const { action } = order;
  if ("setPolicy" in action) {
    const { number } = action.setPolicy;
    return json ? printJson({ policy: number }) : print(`policy ${number} is in force on every server`);
  }
  if ("setKeyState" in action) {
    const { name, version, state } = action.setKeyState;
    return json
      ? printJson({ name, version, state })
      : print(`version ${version} of key ${name} is ${state} on every server`);
  }
  if (json || !key) return printJson(key);
  if ("refreshKey" in action)
    print(`refreshed version ${key.version} of key ${key.name}: its epoch is ${key.epoch}`);
  else if (key.version > 1) print(`rotated key ${key.name}: new data uses version ${key.version}`);
  else print(`${secret ? "imported" : "created"} ${key.kind} key ${key.name}`);
}

export function readOrder(file: string): Order {
  return readJson(file) as Order;
}

function printOrder(kms: Keymoot, unchecked: Order): void {
  const { order, signers } = kms.admin.examine(unchecked);
  if ("setPolicy" in order.action) {
    const { number, text } = order.action.setPolicy;
    print(`sets policy ${number}:`);
    for (const line of text.trimEnd().split(/\r?\n/)) print(`  | ${printable(line)}`);
  } else if ("refreshKey" in order.action) {
    const { name, version, from, epoch, dealers } = order.action.refreshKey;
    print(
      `refreshes version ${version} of key ${name} from epoch ${from} to ${epoch}, dealt by servers ${dealers.join(", ")}`,
    );
  } else if ("setKeyState" in order.action) {
    const { name, version, state } = order.action.setKeyState;
    const verb = { active: "reinstates", retired: "retires", destroyed: "DESTROYS, for good," }[state];
    print(`${verb} version ${version} of key ${name}`);
  } else {
    const { kind, name, version, mode, parameters, imported } = order.action.createKey;
    const key = `${version > 1 ? `version ${version} of ` : ""}${kind} key ${name}${mode ? ` in mode ${mode}` : ""}${parameters ? ` (${printable(parameters)})` : ""}`;
    print(
      imported === undefined
        ? `creates ${key}`
        : `imports ${key}, whose ${isCircuitKind(kind) ? "identifier" : "public key"} is ${printable(imported)}`,
    );
  }
  print(
    `signed by ${signers.join(", ") || "nobody"}: ${signers.length} of the ${kms.admin.signaturesNeeded} signatures that it needs`,
  );
}
