// The command that computes or checks a message's tag.

import { type Keymoot, KeymootError, type MacKey, type MacOptions } from "@keymoot/sdk";
import { isCircuitKind, MAX_MAC_MESSAGE } from "@keymoot/sdk/internal";
import { type Command, InvalidArgumentError, Option } from "commander";
import { WRONG_TAG } from "../exit-codes.ts";
import { parseHex } from "../hex.ts";
import { readWhole } from "../input.ts";
import { keyVersionOption, outputOption, reasonOption, wholeNumber } from "../options.ts";
import { writeOutput } from "../output.ts";
import { refuseOverwritingInput } from "../place.ts";
import { print } from "../report.ts";
import { withClient } from "../setting.ts";

interface MacFlags extends MacOptions {
  key: string;
  output?: string;
  verify?: Uint8Array;
}

export function addMacCommand(program: Command): void {
  program
    .command("mac")
    .description(
      "print a message's tag under an aes (CMAC), hmac or kmac key, or check one; the servers see neither",
    )
    .argument("[input]", "the message: every byte of it, a last newline too (default: stdin)")
    .requiredOption("--key <name>", "the key")
    .addOption(outputOption())
    .addOption(
      new Option(
        "--verify <hex>",
        `check this tag: exits with 0 if it is right, and ${WRONG_TAG} if it is wrong`,
      )
        .argParser(parseTag)
        .conflicts("output"),
    )
    .option("--length <bytes>", "of a KMAC tag, 16 to 168 (default: 32)", wholeNumber)
    .addOption(keyVersionOption())
    .addOption(reasonOption())
    .action((path: string | undefined, flags: MacFlags, command: Command) =>
      withClient(command, async (kms) => {
        refuseOverwritingInput(path, flags.output);
        const key = await macKey(kms, flags);
        const message = await readWhole(path, MAX_MAC_MESSAGE, "the message");
        if (!flags.verify) {
          const tag = Buffer.from(await key.sign(message, flags));
          return writeOutput(flags.output, [`${tag.toString("hex")}\n`], { secret: true });
        }
        const isRight = await key.verify(message, flags.verify, flags);
        print(`the tag is ${isRight ? "right" : "wrong"}`);
        if (!isRight) process.exitCode = WRONG_TAG;
      }),
    );
}

async function macKey(kms: Keymoot, { key, keyVersion }: MacFlags): Promise<MacKey> {
  const { kind } = await kms.key(key, { version: keyVersion });
  if (isCircuitKind(kind)) return kms[kind](key);
  throw new KeymootError("WRONG_KEY_KIND", `key ${key} is of kind ${kind}, and mac needs aes, hmac or kmac`);
}

function parseTag(text: string): Uint8Array {
  const tag = parseHex(text);
  if (!tag?.length) throw new InvalidArgumentError("It must be hexadecimal.");
  return tag;
}
