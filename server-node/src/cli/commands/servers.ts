// The commands that run servers. They load the server's code only when they are used.

import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { wholeNumber } from "../options.ts";
import { notice, print } from "../report.ts";
import { readCluster, readSetting } from "../setting.ts";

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

  program
    .command("server")
    .description("run one key server")
    .command("start")
    .description("run the server whose identity --identity names, until interrupted")
    .requiredOption("--dir <folder>", "where its database is kept")
    .option("--listen <host:port>", "by default, those of its URL in the cluster description", parseAddress)
    .action(
      async ({ dir, listen }: { dir: string; listen?: { host: string; port: number } }, command: Command) => {
        const stopped = interrupted();
        const { startServer } = await import("../../server/index.ts");
        const server = await startServer({
          cluster: readCluster(command),
          identity: readSetting(command, "identity"),
          folder: dir,
          listen,
        });
        print(`ready: server ${server.id}`);
        if (process.connected) process.send?.("ready");
        await Promise.race([stopped, server.failure]);
        await server.close();
        process.exit(0);
      },
    );
}

/** Resolves on a signal to stop, or when a parent that started this process as a server has gone. */
function interrupted(): Promise<unknown> {
  return new Promise((resolve) => {
    for (const event of ["SIGINT", "SIGTERM", "disconnect"]) process.once(event, resolve);
    // The parent may have gone while this process was still loading.
    if (process.send && !process.connected) resolve("disconnect");
  });
}

function parseAddress(text: string): { host: string; port: number } {
  const [, host, port] = /^\[?(.+?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (host === undefined) throw new InvalidArgumentError("It must be HOST:PORT.");
  return { host, port: Number(port) };
}
