import { type ClusterDescription, Core } from "../wasm/keymoot.js";
import { isCollection } from "./bytes.ts";
import { loadCore } from "./core.ts";
import { KeymootError, messageOf } from "./errors.ts";
import type { WorkerSetup } from "./threads/tasks.ts";

/** The contents of `cluster.json`, parsed or as text. */
export type ClusterInput = ClusterDescription | string;

export interface OpenCluster extends WorkerSetup {
  core: Core;
}

/** Loads the core, and has it check the description and its signatures. */
export async function openCluster(input: ClusterInput, wasm?: WebAssembly.Module): Promise<OpenCluster> {
  if (typeof input !== "string" && !(isCollection(input) && "servers" in input))
    throw new KeymootError("INVALID_INPUT", "`cluster` is the contents of cluster.json, as text or parsed");
  const module = await loadCore(wasm);
  const cluster =
    typeof input === "string" ? (parseJson("the cluster description", input) as ClusterDescription) : input;
  return { module, cluster, core: new Core(cluster) };
}

/** The parser's own message would quote the text, which may be a secret given by mistake. */
export function parseJson(what: string, text: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch (error) {
    const where = /at position \d+/.exec(messageOf(error))?.[0];
    throw new KeymootError("INVALID_INPUT", `${what} is not JSON${where ? ` (${where})` : ""}`);
  }
}

export function checkServerIds({ servers }: ClusterDescription, ids: number[]): void {
  const stranger = ids.find((id) => !servers.some((server) => server.id === id));
  if (stranger !== undefined)
    throw new KeymootError("INVALID_INPUT", `the cluster has no server ${stranger}`);
}

/**
 * Opens a description that a server sent, if it is a later one of the same cluster. It must have the same
 * administrators, since it is checked against those whom it names.
 */
export function openSuccessor(known: ClusterDescription, offered: ClusterDescription): Core | undefined {
  try {
    return isSuccessor(known, offered) ? new Core(offered) : undefined;
  } catch {
    return undefined;
  }
}

export function isSuccessor(known: ClusterDescription, offered: ClusterDescription): boolean {
  return offered.number > known.number && sameAuthority(known, offered);
}

export function sameAuthority(a: ClusterDescription, b: ClusterDescription): boolean {
  const authority = ({ id, administrators: { threshold, members } }: ClusterDescription): string =>
    JSON.stringify([id, threshold, members.map(({ name, identity }) => [name, identity])]);
  return authority(a) === authority(b);
}
