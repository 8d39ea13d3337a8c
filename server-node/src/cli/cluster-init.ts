// How the first cluster.json is drafted, and how any description gathers its administrators' signatures.

import { createHash, randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type ClusterDescription, KeymootError } from "@keymoot/sdk";
import { isSuccessor, messageOf, openCluster, using, wasm } from "@keymoot/sdk/internal";
import { writeJson } from "./output.ts";
import { print, printTable } from "./report.ts";
import { readServerDescription } from "./server-init.ts";
import { readJson } from "./text-file.ts";

export interface ClusterFlags {
  admin: string[];
  threshold: number;
  adminThreshold?: number;
  output: string;
}

export async function initCluster(files: string[], flags: ClusterFlags, identity: string): Promise<void> {
  const members = flags.admin.map((text) => {
    const [, name, identity] = /^([^=]+)=(km1-.+)$/.exec(text) ?? [];
    if (!name || !identity) throw new KeymootError("INVALID_INPUT", "--admin must be NAME=PUBLIC_PART");
    return { name, identity };
  });
  const servers = files.map((file, i) => ({ id: i + 1, ...readServerDescription(file) }));
  if (new Set(servers.map(({ url }) => url)).size < servers.length)
    throw new KeymootError("INVALID_INPUT", "two servers have the same URL");
  const draft = {
    version: 1,
    id: randomBytes(16).toString("hex"),
    number: 1,
    threshold: flags.threshold,
    servers,
    administrators: { threshold: flags.adminThreshold ?? Math.floor(members.length / 2) + 1, members },
    signatures: [],
  };
  await signAndSave(draft, identity, flags.output, true);
}

/** `known` reads the description in use, which only a change is compared with. */
export async function signCluster(
  file: string,
  identity: string,
  known: () => ClusterDescription,
): Promise<void> {
  const draft = readJson(file) as ClusterDescription;
  shortfallOf(draft);
  if (draft.number > 1 && !continues((await openCluster(known())).cluster, draft)) {
    throw new KeymootError(
      "WRONG_CLUSTER",
      `${file} is not a later description of this cluster, with its administrators and its history`,
    );
  }
  await signAndSave(draft, identity, file, false);
}

/** A draft that rewrote the history could have former servers certify a false key, or void a true one. */
function continues(known: ClusterDescription, draft: ClusterDescription): boolean {
  const [history, claimed] = [known.former ?? [], draft.former ?? []];
  const rosterOf = ({ threshold, servers }: Pick<ClusterDescription, "threshold" | "servers">): string =>
    [threshold, ...servers.map(({ identity }) => identity)].join();
  return (
    isSuccessor(known, draft) &&
    isDeepStrictEqual(claimed.slice(0, history.length), history) &&
    rosterOf(claimed[history.length] ?? draft) === rosterOf(known)
  );
}

export async function signAndSave(
  draft: ClusterDescription,
  identity: string,
  file: string,
  exclusive: boolean,
): Promise<void> {
  const signed = using(wasm.Identity.parse(identity), (signer) => wasm.signCluster(draft, signer));
  const lacking = shortfallOf(signed);
  const text = await writeJson(file, signed, { exclusive });

  const { id, threshold, servers, administrators, former } = signed;
  const outgoing = former?.at(-1);
  const leaving = outgoing?.servers.filter((old) => !servers.some(({ id }) => id === old.id)) ?? [];
  print(
    `cluster ${id}: any ${threshold} of ${servers.length} servers; a change takes ${administrators.threshold} of ${administrators.members.length} administrators`,
  );
  printTable([
    ...servers.map(({ id, url, identity }) => [`server ${id}`, url, identity]),
    ...administrators.members.map(({ name, identity }) => ["administrator", name, identity]),
    ...leaving.map(({ id, url, identity }) => [`server ${id} leaves`, url, identity]),
    ...(outgoing?.keys ?? []).map((fingerprint) => ["key", "to be moved", fingerprint]),
  ]);
  if (lacking) return print(`${lacking}\nPass ${file} on for \`keymoot cluster sign\`.`);
  print(`${file} is complete. Its SHA-256 is ${createHash("sha256").update(text).digest("hex")}`);
  if (outgoing) return print(`Start any new servers with it, and run \`keymoot cluster move ${file}\`.`);
  print(
    "It is the root of trust: every server and client must get it, or that hash, by a way that you trust.",
  );
}

/** What the core says of a description that lacks only signatures. Any other fault is thrown. */
function shortfallOf(description: ClusterDescription): string | undefined {
  try {
    new wasm.Core(description).free();
    return undefined;
  } catch (error) {
    if (messageOf(error).endsWith("voids the signatures")) return messageOf(error);
    throw error;
  }
}
