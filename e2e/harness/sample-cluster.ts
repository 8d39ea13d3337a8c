import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadCore, wasm } from "@keymoot/sdk/internal";
import { startDevCluster } from "@keymoot/server";
import getPort from "get-port";
import { keymoot } from "./command.ts";
import { samplePath } from "./samples.ts";

/** Runs a copy of a frozen cluster, on ports of its own, so that two runs can share a machine. */
export async function startSampleCluster(folder: string) {
  await loadCore();
  const dir = mkdtempSync(join(tmpdir(), "keymoot-test-"));
  cpSync(samplePath(folder), dir, { recursive: true });
  const read = (name: string) => readFileSync(join(dir, name), "utf8");
  const description = JSON.parse(read("cluster.json"));
  for (const server of description.servers)
    server.url = `ws://127.0.0.1:${await getPort({ host: "127.0.0.1" })}`;
  const signed = wasm.signCluster(description, wasm.Identity.parse(read("admin.identity")));
  writeFileSync(join(dir, "cluster.json"), JSON.stringify(signed));
  const dev = await startDevCluster({ dir });
  return {
    cluster: dev.cluster,
    admin: dev.admin,
    keymoot: (...args: string[]) =>
      keymoot(["--cluster", "cluster.json", "--identity", "admin.identity", ...args], { cwd: dir }),
    async stop() {
      await dev.stop();
      rmSync(dir, { recursive: true });
    },
  };
}
