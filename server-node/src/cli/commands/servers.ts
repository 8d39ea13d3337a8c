// The commands that run servers. They load the server's code only when they are used.

import { join } from "node:path";
import { KeymootError } from "@keymoot/sdk";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type Address, parseAddress, type ServerOptions, type Tls } from "../../server/options.ts";
import { wholeNumber } from "../options.ts";
import { notice, print, printJson } from "../report.ts";
import type { InitFlags } from "../server-init.ts";
import { findSetting, readCluster, readSetting } from "../setting.ts";

export function addServerCommands(program: Command): void {
  program
    .command("dev")
    .description("run a cluster on this machine for development, until interrupted")
    .option("--dir <folder>", "where its identities and shares are kept", ".keymoot")
    .option("--servers <n>", "how many servers (default: 3)", wholeNumber)
    .option("--threshold <t>", "how many of them a request needs (default: 2)", wholeNumber)
    .action(async (flags: { dir: string; servers?: number; threshold?: number }) => {
      const { startDevCluster } = await import("../../dev/cluster.ts");
      const onExit = (id: number, logFile: string): void =>
        notice(`server ${id} has stopped; its log is ${logFile}`);
      const dev = await startDevCluster({ ...flags, onExit });
      const stopped = interrupted();
      for (const { id, url, pid } of dev.servers) print(`server ${id}  ${url}  pid ${pid}`);
      print(
        `ready: ${dev.cluster.threshold}-of-${dev.servers.length} cluster in ${join(flags.dir, "cluster.json")}, with the key "default"`,
      );
      const abandoned = await Promise.race([stopped.then(() => false), dev.ended.then(() => true)]);
      await dev.stop();
      if (abandoned) throw new Error("every server has stopped");
    });

  const server = program.command("server").description("set up, run and back up one key server");
  server
    .command("init")
    .description("make a server's identity, its config and its public description, on its own host")
    .requiredOption(
      "--url <url>",
      "where clients and other servers reach it, such as wss://a.example.com:7400",
    )
    .option("--dir <folder>", "where to write the three files", ".")
    .addOption(
      new Option(
        "--data <folder>",
        "where its SQLite database is to be (default: data, in that folder)",
      ).conflicts("postgresUrlFile"),
    )
    .option("--postgres-url-file <file>", "use the PostgreSQL database whose URL is in this file")
    .option("--listen <host:port>", "by default, those of its URL")
    .option("--tls-certificate <file>", "its certificate chain, in PEM")
    .option("--tls-key <file>", "that certificate's private key")
    .option("--json", "print JSON")
    .action(async (flags: InitFlags & { json?: boolean }) => {
      const made = await (await import("../server-init.ts")).initServer(flags);
      if (flags.json) return printJson(made);
      print(`${made.identity} is secret. It decrypts the shares: keep a copy apart from the backups.`);
      print(`${made.config} is the config. Put cluster.json beside it.`);
      print(
        `${made.description} is public, and goes to \`keymoot cluster init\`. It names ${made.publicPart}`,
      );
    });

  withPlace(server.command("start"))
    .description("run a server until interrupted; SIGHUP reloads its TLS certificate")
    .addOption(
      new Option("--listen <host:port>", "by default, the config's, or those of its URL").argParser(address),
    )
    .option("--metrics <host:port>", "where to serve /metrics; by default, as the config says", address)
    .action(async (given: { listen?: Address; metrics?: Address }, command: Command) => {
      const stopped = interrupted();
      const { startServer } = await import("../../server/index.ts");
      const { options, readTls } = await readPlace(command);
      const tls = readTls?.();
      const { listen = options.listen, metrics = options.metrics } = given;
      const server = await startServer({ ...options, tls, listen, metrics });
      if (readTls) process.on("SIGHUP", () => tls && server.renewTls(() => readTls() as Tls));
      print(`ready: server ${server.id}`);
      if (process.connected) process.send?.("ready");
      await Promise.race([stopped, server.failure]);
      await server.close();
      process.exit(0);
    });

  withPlace(server.command("backup"))
    .description("write a consistent backup of a server, which may be running")
    .requiredOption("-o, --output <file>", "a new file, an s3:// URL, or - for stdout")
    .action(async ({ output }: { output: string }, command: Command) => {
      const { backUpServer } = await import("../server-backup.ts");
      await backUpServer((await readPlace(command)).options, output);
    });

  withPlace(server.command("restore <file>"))
    .description("fill a new, empty database from a backup")
    .action(async (file: string, _: unknown, command: Command) => {
      const { restoreServer } = await import("../server-backup.ts");
      await restoreServer((await readPlace(command)).options, file);
    });
}

function withPlace(command: Command): Command {
  return command
    .addOption(new Option("--config <file>", "the server's config, from `server init`").conflicts("dir"))
    .option("--dir <folder>", "with no config: where the database of the server that --identity names is");
}

async function readPlace(command: Command): Promise<{ options: ServerOptions; readTls?(): Tls | undefined }> {
  const { optionsOf, parseConfig, readTls, requireApart } = await import("../server-config.ts");
  const {
    config: file,
    dir,
    cluster,
    identity,
  } = command.optsWithGlobals<Record<string, string | undefined>>();
  if (file !== undefined) {
    if (cluster ?? identity)
      throw new KeymootError(
        "INVALID_INPUT",
        "the config names the cluster and the identity, so drop those options",
      );
    const config = parseConfig(file);
    return { options: optionsOf(config), readTls: () => readTls(config) };
  }
  if (dir === undefined) throw new KeymootError("INVALID_INPUT", "give --config, or --dir");
  requireApart(findSetting(command, "identity").file, dir);
  return {
    options: { cluster: readCluster(command), identity: readSetting(command, "identity"), folder: dir },
  };
}

/** Resolves on a signal to stop, or when a parent that started this process as a server has gone. */
function interrupted(): Promise<unknown> {
  return new Promise((resolve) => {
    for (const event of ["SIGINT", "SIGTERM", "disconnect"]) process.once(event, resolve);
    // The parent may have gone while this process was still loading.
    if (process.send && !process.connected) resolve("disconnect");
  });
}

function address(text: string): Address {
  const parsed = parseAddress(text);
  if (!parsed) throw new InvalidArgumentError("It must be HOST:PORT.");
  return parsed;
}
