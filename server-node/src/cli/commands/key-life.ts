// What happens to a key after it is made.

import { type KeyInfo, type Keymoot, KeymootError } from "@keymoot/sdk";
import type { Command, Option } from "commander";
import { keyVersionOption, wholeNumbers } from "../options.ts";
import { withClient } from "../setting.ts";
import { type OrderFlags, orderOption, submit } from "./orders.ts";

interface Flags extends OrderFlags {
  keyVersion?: number;
  without?: number[];
  confirm?: string;
}

export function addKeyLifeCommands(key: Command): void {
  const add = (
    verb: string,
    description: string,
    act: (kms: Keymoot, name: string, flags: Flags) => Promise<void>,
  ): Command =>
    key
      .command(`${verb} <name>`)
      .description(description)
      .addOption(orderOption())
      .option("--json", "print JSON")
      .action((name: string, flags: Flags, command: Command) =>
        withClient(command, (kms) => act(kms, name, flags)),
      );
  const versionOption = (): Option => keyVersionOption("needed if the key has several");

  add("refresh", "give every server a new share of the same key; repairs a damaged or lost one", refresh)
    .addOption(keyVersionOption("only this version (default: every one)"))
    .option("--without <server>", "a server that is not to deal; may be repeated", wholeNumbers);
  add("rotate", "make a new version of a key; the old ones still decrypt", async (kms, name, flags) =>
    submit(kms, await kms.admin.keys.draftRotation(name), flags),
  );
  add("retire", "have the servers refuse a version, but keep its shares", async (kms, name, flags) =>
    submit(kms, await kms.admin.keys.draftRetirement(name, { version: flags.keyVersion }), flags),
  ).addOption(versionOption());
  add("reinstate", "undo a retirement", async (kms, name, flags) =>
    submit(kms, await kms.admin.keys.draftReinstatement(name, { version: flags.keyVersion }), flags),
  ).addOption(versionOption());
  add("destroy", "delete the shares of a retired version, for good", async (kms, name, flags) => {
    const options = { version: flags.keyVersion, confirm: flags.confirm ?? "" };
    await submit(kms, await kms.admin.keys.draftDestruction(name, options), flags);
  })
    .addOption(versionOption())
    .option("--confirm <fingerprint>", "the first 16 digits of that version's fingerprint");
}

async function refresh(kms: Keymoot, name: string, flags: Flags): Promise<void> {
  const { keyVersion, without } = flags;
  const live: KeyInfo[] =
    keyVersion === undefined
      ? (await kms.admin.keys.list({ name })).filter(({ state }) => state !== "destroyed")
      : [];
  if (live.length > 1 && flags.order !== undefined)
    throw new KeymootError("INVALID_INPUT", "an order refreshes one version: add --key-version");
  for (const version of live.length > 0 ? live.map((key) => key.version) : [keyVersion])
    await submit(kms, await kms.admin.keys.draftRefresh(name, { version, without }), flags);
}
