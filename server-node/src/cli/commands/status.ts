import { type ClusterStatus, type HeldKey, KeymootError, type ServerStatus } from "@keymoot/sdk";
import { printable } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { type Cell, print, printJson, printTable } from "../report.ts";
import { withClient } from "../setting.ts";
import { adviceFor, newestKeys } from "../status-advice.ts";

export function addStatusCommand(program: Command): void {
  program
    .command("status")
    .description("show each server's health, policy and keys; fails if there is no quorum")
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const status = await withClient(command, (kms) => kms.admin.status());
      const { servers, serving, threshold } = status;
      const advice = adviceFor(status);
      if (json) printJson({ ...status, advice });
      else printStatus(status, advice);
      if (serving >= threshold) return;
      const refused = servers.filter(({ error }) => error?.code === "DENIED");
      if (refused.length > servers.length - threshold)
        throw new KeymootError("DENIED", String(refused[0]?.error?.message));
      throw new KeymootError(
        "NO_QUORUM",
        `no quorum: ${serving} of the ${threshold} servers that a request needs are serving`,
      );
    });
}

function printStatus({ cluster, servers, serving, threshold }: ClusterStatus, advice: string[]): void {
  print(
    `cluster ${cluster}: ${serving} of ${servers.length} servers are serving, and requests need ${threshold}`,
  );
  printTable([["SERVER", "URL", "STATE", "LATENCY", "POLICY", "KEYS"], ...servers.map(serverRow)]);
  const keyRows = newestKeys(servers).map((key) => [
    key.name,
    key.version,
    ...servers.map((server) => holdingOf(server, key)),
  ]);
  if (keyRows.length > 0)
    printTable([["KEY", "VERSION", ...servers.map(({ id }) => `SERVER ${id}`)], ...keyRows]);
  for (const line of advice) print(printable(line));
}

function serverRow(server: ServerStatus): Cell[] {
  const { id, url, latencyMs, policy, keys } = server;
  const latency = latencyMs === undefined ? undefined : `${latencyMs} ms`;
  return [id, url, stateOf(server), latency, policy?.number, keys?.length];
}

function holdingOf({ keys }: ServerStatus, { fingerprint }: HeldKey): string {
  const held = keys?.find((key) => key.fingerprint === fingerprint);
  if (!held) return keys ? "missing" : "?";
  const { epoch, damaged, state, barred = [] } = held;
  const bars = barred.map(({ server }) => `bars ${server}`);
  return [`epoch ${epoch}`, damaged && "damaged", state !== "active" && state, ...bars]
    .filter(Boolean)
    .join(", ");
}

function stateOf({ error, problem }: ServerStatus): string {
  if (error?.code === "UNAVAILABLE") return "down";
  if (error) return error.code === "PEER_MISBEHAVED" ? "faulty" : "refused";
  return problem ? "unhealthy" : "ok";
}
