import { createReadStream, existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { KeymootError } from "@keymoot/sdk";
import { counted, openCluster, wasm } from "@keymoot/sdk/internal";
import type { ServerOptions } from "../server/options.ts";
import { backUp, type Owner, restore } from "../store/backup.ts";
import { SQLITE_FILE, type Storage } from "../store/database.ts";
import { openStorage } from "../store/storage.ts";
import { writeOutput } from "./output.ts";
import { notice, print } from "./report.ts";
import { cannotRead } from "./text-file.ts";

export async function backUpServer(options: ServerOptions, output: string): Promise<void> {
  if ("folder" in options && !existsSync(join(options.folder, SQLITE_FILE)))
    throw new KeymootError("INVALID_INPUT", `there is no database in ${options.folder}`);
  const { entries } = await withStorage(options, (storage, owner) =>
    backUp(storage, owner, (lines) => writeOutput(output, lines, { secret: true, exclusive: true })),
  );
  notice(
    `backed up, with ${counted(entries, "audit entry", "audit entries")}; a restore needs the identity too`,
  );
}

export async function restoreServer(options: ServerOptions, file: string): Promise<void> {
  const found = await stat(file).catch((error: unknown) => Promise.reject(cannotRead(file, error)));
  if (!found.isFile()) throw new KeymootError("INVALID_INPUT", `${file} is read twice, so it must be a file`);
  const { server, time, entries } = await withStorage(options, (storage, owner) =>
    restore(storage, owner, () => createInterface({ input: createReadStream(file), crlfDelay: Infinity })),
  );
  print(`restored server ${server} as of ${time}, with ${counted(entries, "audit entry", "audit entries")}`);
  print("Start it, run `keymoot status`, and tell the auditors: its later entries are gone.");
}

async function withStorage<T>(
  options: ServerOptions,
  use: (storage: Storage, owner: Owner) => Promise<T>,
): Promise<T> {
  const { core, cluster } = await openCluster(options.cluster);
  const identity = wasm.Identity.parse(options.identity);
  const me = cluster.servers.find((server) => server.identity === identity.publicPart);
  if (!me) throw new KeymootError("INVALID_INPUT", "this identity is not one of the cluster's servers");
  const storage = openStorage(options);
  try {
    return await use(storage, { core, identity, cluster: cluster.id, server: me.id });
  } finally {
    await storage.db.destroy();
  }
}
