// The commands that encrypt and decrypt one value.

import { encryptElgamal, type Keymoot, KeymootError, type Kind } from "@keymoot/sdk";
import { MAX_CIPHERTEXT_BYTES, MAX_VALUE_BYTES } from "@keymoot/sdk/internal";
import { type Command, Option } from "commander";
import { isStdin, readWhole } from "../input.ts";
import { reasonOption } from "../options.ts";
import { writeOutput } from "../output.ts";
import { withClient } from "../setting.ts";

interface ValueFlags {
  key?: string;
  publicKey?: string;
  output?: string;
  associatedData?: string;
  reason?: string;
}

type Step = (kms: Keymoot, key: string, value: Uint8Array, flags: ValueFlags) => Promise<Uint8Array>;

const KINDS: Partial<Record<Kind, { wrap: Step; unwrap: Step }>> = {
  secrets: {
    wrap: (kms, key, value, flags) => kms.secrets(key).wrap(value, flags),
    unwrap: (kms, key, value, flags) => kms.secrets(key).unwrap(value, flags),
  },
  elgamal: {
    wrap: (kms, key, value, flags) => kms.elgamal(key).encrypt(value, flags),
    unwrap: async (kms, key, value, flags) => Buffer.concat(await kms.elgamal(key).decrypt([value], flags)),
  },
};

export function addValueCommands(program: Command): void {
  valueCommand(program, "wrap", "encrypt one value")
    .option("--key <name>", "the key")
    .addOption(new Option("--public-key <hex>", "an ElGamal public key, to encrypt offline").conflicts("key"))
    .action(async (path: string | undefined, flags: ValueFlags, command: Command) => {
      const { key, publicKey, output } = flags;
      if (key === undefined && publicKey === undefined)
        throw new KeymootError("INVALID_INPUT", "give --key or --public-key");
      if (isStdin(output) && process.stdout.isTTY)
        throw new KeymootError("INVALID_INPUT", "the output is binary: give -o FILE, or a pipe");
      const value = await readValue(path, output, MAX_VALUE_BYTES);
      await writeOutput(output, [
        await (publicKey === undefined
          ? run("wrap", value, flags, command)
          : encryptElgamal(publicKey, value, flags)),
      ]);
    });

  valueCommand(program, "unwrap", "decrypt one value")
    .requiredOption("--key <name>", "the key")
    .action(async (path: string | undefined, flags: ValueFlags, command: Command) => {
      const value = await readValue(path, flags.output, MAX_CIPHERTEXT_BYTES);
      await writeOutput(flags.output, [await run("unwrap", value, flags, command)], { secret: true });
    });
}

function valueCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(`${description}, under a key of kind ${Object.keys(KINDS).join(" or ")}`)
    .argument("[input]", "a file (default: stdin)")
    .option("-o, --output <file>", "where to write (default: stdout)")
    .option("--associated-data <text>", "not secret and not stored, but needed, the same, to unwrap")
    .addOption(reasonOption());
}

function run(
  step: "wrap" | "unwrap",
  value: Uint8Array,
  flags: ValueFlags,
  command: Command,
): Promise<Uint8Array> {
  return withClient(command, async (kms) => {
    const { name, kind } = await kms.key(String(flags.key));
    const steps = KINDS[kind];
    if (steps) return steps[step](kms, name, value, flags);
    throw new KeymootError(
      "WRONG_KEY_KIND",
      `key ${name} is of kind ${kind}, and ${step} needs ${Object.keys(KINDS).join(" or ")}`,
    );
  });
}

function readValue(path: string | undefined, output: string | undefined, limit: number): Promise<Uint8Array> {
  return readWhole(path, output, limit, "the value", ": for a file, use encrypt");
}
