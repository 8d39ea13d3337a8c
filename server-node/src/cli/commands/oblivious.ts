// The commands that take a line and give a line of hexadecimal.

import { type Keymoot, KeymootError, type OprfOptions, verifyBlsBatch } from "@keymoot/sdk";
import { counted } from "@keymoot/sdk/internal";
import { type Command, Option } from "commander";
import { byLine, linesOf } from "../lines.ts";
import { keyVersionOption, outputOption, reasonOption } from "../options.ts";
import { writeOutput } from "../output.ts";
import { isStdio, refuseOverwritingInput } from "../place.ts";
import { type Progress, withProgress } from "../progress.ts";
import { print } from "../report.ts";
import { withClient } from "../setting.ts";

interface LineFlags extends OprfOptions {
  key: string;
  output?: string;
  hex?: boolean;
}

export function addObliviousCommands(program: Command): void {
  lineCommand(program, "oprf", "print each line's OPRF output; the servers see neither")
    .addOption(
      new Option("--check <check>", "how answers are checked (default: umsep)").choices(["umsep", "msep"]),
    )
    .action(
      mapLines(async (kms, lines, flags) => (await kms.oprf(flags.key).evaluate(lines, flags)).outputs),
    );

  lineCommand(program, "sign", "print each line's BLS signature; the servers see neither").action(
    mapLines((kms, lines, flags) => kms.bls(flags.key).sign(lines, flags)),
  );

  program
    .command("verify-signatures")
    .description("check what `sign` printed, offline")
    .argument("<signatures>", "a file with one signature a line")
    .argument("[input]", "the lines that were signed (default: stdin)")
    .requiredOption("--public-key <hex>", "as `key show` prints it")
    .option("--hex", "the lines are hexadecimal")
    .action(verifySignatures);
}

async function verifySignatures(
  signatureFile: string,
  path: string | undefined,
  { publicKey, hex }: { publicKey: string; hex?: boolean },
): Promise<void> {
  if (isStdio(signatureFile) && isStdio(path))
    throw new KeymootError("INVALID_INPUT", "the signatures and the lines cannot both come from stdin");
  const [signatures, messages] = [await allLines(signatureFile, true), await allLines(path, hex)];
  if (signatures.length !== messages.length) {
    throw new KeymootError(
      "INVALID_INPUT",
      `got ${counted(signatures.length, "signature")} for ${counted(messages.length, "line")}`,
    );
  }
  const hold = (from: number, to: number): Promise<boolean> =>
    verifyBlsBatch(publicKey, messages.slice(from, to), signatures.slice(from, to));
  let [from, to] = [0, messages.length];
  if (await hold(from, to)) return print(`verified ${counted(to, "signature")}`);
  // Halving finds the first bad one for no more than the cost of a second batch.
  while (to - from > 1) {
    const middle = (from + to) >>> 1;
    if (await hold(from, middle)) from = middle;
    else to = middle;
  }
  throw new KeymootError("DAMAGED_DATA", `the signature of line ${to} is not this key's for that line`);
}

function lineCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .argument("[input]", "one value a line, without its line ending (default: stdin)")
    .requiredOption("--key <name>", "the key")
    .addOption(outputOption())
    .addOption(keyVersionOption())
    .option("--hex", "the lines are hexadecimal")
    .addOption(reasonOption());
}

function mapLines(map: (kms: Keymoot, lines: Uint8Array[], flags: LineFlags) => Promise<Uint8Array[]>) {
  return (path: string | undefined, flags: LineFlags, command: Command): Promise<void> =>
    withClient(command, async (kms) => {
      refuseOverwritingInput(path, flags.output);
      // One version for the whole input, even if the key is rotated meanwhile.
      const pinned = {
        ...flags,
        keyVersion: (await kms.key(flags.key, { version: flags.keyVersion })).version,
      };
      // A key of the wrong kind is refused before any input is waited for.
      await map(kms, [], pinned);
      async function* results(report: (progress: Progress) => void): AsyncGenerator<string> {
        let records = 0;
        for await (const lines of linesOf(path, flags)) {
          const onProgress = ({ done }: { done: number }): void => report({ records: records + done });
          const outputs = await map(kms, lines, { ...pinned, onProgress }).catch((error: unknown) => {
            throw byLine(error, (index) => records + index + 1);
          });
          records += lines.length;
          yield outputs.map((output) => `${Buffer.from(output).toString("hex")}\n`).join("");
        }
      }
      await withProgress(flags.output, (report) =>
        writeOutput(flags.output, results(report), { secret: true }),
      );
    });
}

async function allLines(path: string | undefined, hex?: boolean): Promise<Uint8Array[]> {
  const groups: Uint8Array[][] = [];
  for await (const lines of linesOf(path, { hex })) groups.push(lines);
  return groups.flat();
}
