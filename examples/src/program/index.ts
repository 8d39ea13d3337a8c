// What the examples that use a running cluster have in common.

import { readFile } from "node:fs/promises";
import { connect, type Keymoot } from "@keymoot/sdk";

/**
 * Runs a program that answers yes or no, with a client found as the `keymoot` command finds its own.
 * As with grep, the exit status is 0 for yes, 1 for no, and 2 if there is no answer.
 */
export async function runProgram(program: (kms: Keymoot) => Promise<boolean>): Promise<void> {
  const { KEYMOOT_CLUSTER, KEYMOOT_IDENTITY } = process.env;
  let kms: Keymoot | undefined;
  try {
    kms = await connect({
      cluster: await readFile(KEYMOOT_CLUSTER || ".keymoot/cluster.json", "utf8"),
      identity: await readFile(KEYMOOT_IDENTITY || ".keymoot/admin.identity", "utf8"),
      lazy: true,
    });
    process.exitCode = (await program(kms)) ? 0 : 1;
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 2;
  } finally {
    kms?.close();
  }
}
