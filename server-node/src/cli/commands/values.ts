// The commands that encrypt and decrypt one value. Under a gladius key it is streamed, and has no limit.

import type { TransformStream } from "node:stream/web";
import {
  encryptElgamal,
  type GladiusPublicKey,
  importGladiusKey,
  type Keymoot,
  KeymootError,
  type Kind,
} from "@keymoot/sdk";
import { MAX_CIPHERTEXT_BYTES, MAX_VALUE_BYTES } from "@keymoot/sdk/internal";
import { type Command, Option } from "commander";
import { openStream, readWhole, withRanges } from "../input.ts";
import { labelOption, outputOption, reasonOption } from "../options.ts";
import { writeOutput } from "../output.ts";
import { refuseOverwritingInput, refuseTerminal } from "../place.ts";
import { withClient } from "../setting.ts";
import { readText } from "../text-file.ts";

interface ValueFlags {
  key?: string;
  publicKey?: string;
  publicKeyFile?: string;
  output?: string;
  associatedData?: string;
  owner?: string;
  label?: Record<string, string>;
  reason?: string;
}

type Job = ValueFlags & { input?: string; labels?: Record<string, string> };
type Step = (kms: Keymoot, key: string, job: Job) => Promise<void>;

const KINDS: Partial<Record<Kind, { wrap: Step; unwrap: Step }>> = {
  secrets: {
    wrap: (kms, key, job) => wrapWhole(job, (value) => kms.secrets(key).wrap(value, job)),
    unwrap: (kms, key, job) => unwrapWhole(job, (value) => kms.secrets(key).unwrap(value, job)),
  },
  elgamal: {
    wrap: (kms, key, job) => wrapWhole(job, (value) => kms.elgamal(key).encrypt(value, job)),
    unwrap: (kms, key, job) =>
      unwrapWhole(job, async (value) => Buffer.concat(await kms.elgamal(key).decrypt([value], job))),
  },
  gladius: {
    wrap: async (kms, key, job) => wrapStream(job, await kms.gladius(key).publicKey()),
    unwrap: (kms, key, job) =>
      withRanges(job.input, (source) =>
        writeOutput(job.output, kms.gladius(key).decryptStream(source, job), {
          secret: true,
          sizeHint: source.size,
        }),
      ),
  },
};
// Intl.ListFormat would have every command load its locale data.
const KIND_NAMES = Object.keys(KINDS)
  .join(", ")
  .replace(/, (?=\w+$)/, " or ");

export function addValueCommands(program: Command): void {
  valueCommand(program, "wrap", "encrypt one value")
    .option("--key <name>", "the key")
    .addOption(new Option("--public-key <hex>", "an ElGamal public key, to encrypt offline").conflicts("key"))
    .addOption(
      new Option("--public-key-file <file>", "a gladius key from `key export`, to encrypt offline").conflicts(
        ["key", "publicKey"],
      ),
    )
    .option("--owner <name>", "for a gladius key: whose the value is, for the policy to rule on")
    .addOption(labelOption("for a gladius key: a label, for the policy to rule on"))
    .action(async (input: string | undefined, flags: ValueFlags, command: Command) => {
      const { key, publicKey, publicKeyFile, output } = flags;
      if ((key ?? publicKey ?? publicKeyFile) === undefined)
        throw new KeymootError(
          "INVALID_INPUT",
          "give --key or --public-key, or for gladius --public-key-file",
        );
      refuseTerminal(output);
      const job = jobOf(input, flags);
      if (publicKeyFile !== undefined) await wrapStream(job, await importGladiusKey(readText(publicKeyFile)));
      else if (publicKey !== undefined)
        await wrapWhole(job, (value) => encryptElgamal(publicKey, value, job));
      else await run("wrap", job, command);
    });

  valueCommand(program, "unwrap", "decrypt one value")
    .requiredOption("--key <name>", "the key")
    .option("--owner <name>", "for a gladius key: refuse a value that has another owner")
    .addOption(labelOption("for a gladius key: refuse a value that lacks this label"))
    .action((input: string | undefined, flags: ValueFlags, command: Command) =>
      run("unwrap", jobOf(input, flags), command),
    );
}

function valueCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(`${description}, under a key of kind ${KIND_NAMES}`)
    .argument("[input]", "a file (default: stdin)")
    .addOption(outputOption())
    .option("--associated-data <text>", "not secret and not stored, but needed, the same, to unwrap")
    .addOption(reasonOption());
}

function jobOf(input: string | undefined, flags: ValueFlags): Job {
  refuseOverwritingInput(input, flags.output);
  return { ...flags, input, labels: flags.label };
}

function run(step: "wrap" | "unwrap", job: Job, command: Command): Promise<void> {
  return withClient(command, async (kms) => {
    const { name, kind } = await kms.key(String(job.key));
    const steps = KINDS[kind];
    if (steps) return steps[step](kms, name, job);
    throw new KeymootError(
      "WRONG_KEY_KIND",
      `key ${name} is of kind ${kind}, and ${step} needs ${KIND_NAMES}`,
    );
  });
}

async function wrapStream(job: Job, publicKey: GladiusPublicKey): Promise<void> {
  const { ReadableStream } = await import("node:stream/web");
  const encryption = publicKey.encryptStream(job) as TransformStream<Uint8Array, Uint8Array>;
  const { size, chunks } = await openStream(job.input);
  await writeOutput(job.output, ReadableStream.from(chunks).pipeThrough(encryption), { sizeHint: size });
}

async function wrapWhole(job: Job, wrap: (value: Uint8Array) => Promise<Uint8Array>): Promise<void> {
  await writeOutput(job.output, [await wrap(await readValue(job, MAX_VALUE_BYTES))]);
}

async function unwrapWhole(job: Job, unwrap: (value: Uint8Array) => Promise<Uint8Array>): Promise<void> {
  await writeOutput(job.output, [await unwrap(await readValue(job, MAX_CIPHERTEXT_BYTES))], { secret: true });
}

function readValue({ input, owner, labels }: Job, limit: number): Promise<Uint8Array> {
  if ((owner ?? labels) !== undefined)
    throw new KeymootError("INVALID_INPUT", "only a gladius key takes --owner and --label");
  return readWhole(input, limit, "the value", ": for a file, use encrypt");
}
