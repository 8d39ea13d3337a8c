import { type ClusterStatus, KeymootError, type ServerStatus } from "@keymoot/sdk";
import { printable } from "@keymoot/sdk/internal";
import type { Command } from "commander";
import { print, printJson, printTable } from "../report.ts";
import { withClient } from "../setting.ts";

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
      else {
        print(
          `cluster ${status.cluster}: ${serving} of ${servers.length} servers are serving, and requests need ${threshold}`,
        );
        const row = (server: ServerStatus) => {
          const { id, url, latencyMs, policy, keys } = server;
          return [
            id,
            url,
            stateOf(server),
            latencyMs === undefined ? undefined : `${latencyMs} ms`,
            policy?.number,
            keys?.length,
          ];
        };
        printTable([["SERVER", "URL", "STATE", "LATENCY", "POLICY", "KEYS"], ...servers.map(row)]);
        for (const line of advice) print(printable(line));
      }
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

function stateOf({ error, problem }: ServerStatus): string {
  if (error?.code === "UNAVAILABLE") return "down";
  if (error) return error.code === "PEER_MISBEHAVED" ? "faulty" : "refused";
  return problem ? "unhealthy" : "ok";
}

function adviceFor({ servers }: ClusterStatus): string[] {
  const newest = Math.max(...servers.map(({ policy }) => policy?.number ?? 0));
  const rivals = new Set(
    servers.filter(({ policy }) => policy?.number === newest).map(({ policy }) => policy?.digest),
  );
  const allKeys = new Map(servers.flatMap(({ keys = [] }) => keys.map((key) => [key.fingerprint, key.name])));

  const advice = servers.flatMap(({ id, error, problem, policy, keys, clockOffsetMs = 0 }) => {
    const lacking = [...allKeys].filter(([fingerprint]) =>
      keys?.every((key) => key.fingerprint !== fingerprint),
    );
    const notes = [
      error?.message,
      problem && `${problem}, so it releases no shares`,
      policy &&
        policy.number < newest &&
        `it has policy ${policy.number}, not ${newest}; it catches up once it can reach another server`,
      Math.abs(clockOffsetMs) > 30_000 &&
        `its clock is ${Math.round(clockOffsetMs / 1000)} s from this machine's`,
      ...lacking.map(
        ([, name]) =>
          `it does not serve key ${name}; if it has the share, \`keymoot key create ${name}\` hands it the certificate`,
      ),
    ];
    return notes.filter(Boolean).map((note) => `server ${id}: ${note}`);
  });
  if (rivals.size > 1)
    advice.push(`the servers hold different policies numbered ${newest}: apply a new one to settle it`);
  return advice;
}
