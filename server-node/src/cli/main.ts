import { KeymootError } from "@keymoot/sdk";
import { loadCore, messageOf } from "@keymoot/sdk/internal";
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addAuditCommands } from "./commands/audit.ts";
import { addClusterCommands } from "./commands/cluster.ts";
import { addIdentityCommands } from "./commands/identity.ts";
import { addKeyCommands } from "./commands/keys.ts";
import { addMacCommand } from "./commands/mac.ts";
import { addObliviousCommands } from "./commands/oblivious.ts";
import { addOrderCommands } from "./commands/orders.ts";
import { addPolicyCommands } from "./commands/policy.ts";
import { addRecordsCommands } from "./commands/records.ts";
import { addRewrapCommand } from "./commands/rewrap.ts";
import { addRowCommands } from "./commands/rows.ts";
import { addServerCommands } from "./commands/servers.ts";
import { addStatusCommand } from "./commands/status.ts";
import { addValueCommands } from "./commands/values.ts";
import { EXIT_CODES, FAILED, USAGE } from "./exit-codes.ts";
import { notice } from "./report.ts";
import { systemMessage } from "./text-file.ts";

const program = new Command("keymoot")
  .description("Key management in which no machine ever holds a key.")
  .version(manifest.version)
  .option(
    "--cluster <file>",
    "the cluster description (default: $KEYMOOT_CLUSTER, then .keymoot/cluster.json)",
  )
  .option("--identity <file>", "who you are (default: $KEYMOOT_IDENTITY, then .keymoot/admin.identity)")
  .configureHelp({ showGlobalOptions: true })
  .addHelpText(
    "after",
    "\nExit codes: 0 done, 1 failed, 2 usage or bad input, 3 denied, 4 no quorum, 5 damaged data, 6 wrong tag.",
  )
  .hook("preAction", async () => void (await loadCore()))
  .exitOverride();

for (const add of [
  addRecordsCommands,
  addRewrapCommand,
  addRowCommands,
  addValueCommands,
  addObliviousCommands,
  addMacCommand,
  addKeyCommands,
  addIdentityCommands,
  addPolicyCommands,
  addOrderCommands,
  addAuditCommands,
  addStatusCommand,
  addServerCommands,
  addClusterCommands,
]) {
  add(program);
}

// A report that nobody reads must neither cut a change short nor turn a refusal's exit code into 0.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  notice(`cannot write stdout: ${systemMessage(error)}`);
  process.exit(FAILED);
});
process.stderr.on("error", () => {});

// Awaited, so that a command which is left hanging does not exit with 0.
await program.parseAsync().catch(fail);

function fail(error: unknown): void {
  let code = FAILED;
  if (error instanceof CommanderError) code = error.exitCode === 0 ? 0 : USAGE;
  else notice(messageOf(error));
  if (error instanceof KeymootError) code = EXIT_CODES[error.code];
  // Input or a hung server may still be pending. What was written must get out first.
  process.stdout.write("", () => process.exit(code));
}
