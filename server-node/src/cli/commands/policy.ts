// The commands that read and change the policy. They load its parser only when they are used.

import { type Command, Option } from "commander";
import { collect, labelOption } from "../options.ts";
import { addWindowOptions } from "../window.ts";
import { addSignCommand, orderOption } from "./orders.ts";

type Actions = typeof import("./policy-actions.ts");

function lazily<Name extends keyof Actions>(name: Name): (...args: unknown[]) => Promise<void> {
  return async (...args) => Reflect.apply((await import("./policy-actions.ts"))[name], undefined, args);
}

function addListOptions(command: Command): Command {
  return command
    .option("--domain <name>", "the domain of derived keys, or a table's name")
    .option("--left <input>", "a left input, or a table's row (repeatable)", collect)
    .option("--right <input>", "a right input, or a table's column (repeatable)", collect)
    .option("--recipient <name>", "whom identity-write writes to (repeatable in allow)", collect)
    .option(
      "--owner <name>",
      "the owner of a gladius ciphertext (repeatable in allow, where $self is the caller)",
      collect,
    );
}

export function addPolicyCommands(program: Command): void {
  const policy = program.command("policy").description("who may do what");
  policy
    .command("show")
    .description("print the policy in force")
    .option("--json", "print JSON, with its number")
    .action(lazily("show"));
  policy
    .command("edit")
    .description("change the policy in $VISUAL or $EDITOR")
    .addOption(orderOption())
    .option("--json", "print JSON")
    .action(lazily("edit"));
  addSignCommand(policy);
  policy
    .command("apply <file>")
    .description("put in force the policy in a YAML file, or in a signed order; - for stdin")
    .addOption(orderOption())
    .option("--json", "print JSON")
    .action(lazily("applyFile"));

  const check = policy
    .command("check")
    .description("explain whether a request would be allowed; with no principal, only check the document")
    .argument("[principal]", "a name, a public part, or ISSUER:SUBJECT")
    .option("--file <file>", "a YAML policy to use in place of the one in force")
    .option("--key <name>", "the request's key", "default")
    .option("--op <operation>", "the request's operation", "decrypt")
    .option("--dataset <name>", "the file's dataset", "default")
    .addOption(labelOption("a label of the file or gladius ciphertext"));
  addWindowOptions(addListOptions(check), "records").option("--json", "print JSON").action(lazily("check"));

  const allow = program
    .command("allow")
    .description("add a rule to the policy")
    .argument("<who>", "the name of a principal or a group, or the public part of an identity")
    .option("--key <name>", 'the key, or "*" for all; not needed for audit')
    .addOption(
      new Option(
        "--op <operation>",
        "such as encrypt, decrypt or audit; several with commas",
      ).makeOptionMandatory(),
    )
    .option("--name <name>", "the name to give a new identity")
    .option("--dataset <name>", "only in this dataset")
    .addOption(labelOption("only files and gladius ciphertexts with this label"));
  addWindowOptions(addListOptions(allow), "only records")
    .option("--expires <when>", "a duration such as 8h, or a time")
    .option("--quota <n/period>", "at most so many elements in a period, such as 1000/1h")
    .addOption(orderOption())
    .option("--json", "print JSON")
    .action(lazily("allow"));
}
