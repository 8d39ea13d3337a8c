// What the tests of policy, grants, quotas and audit have in common.

import { generateIdentity } from "@keymoot/sdk";
import { Connection, wasm } from "@keymoot/sdk/internal";
import type { TestCluster } from "./harness/cluster.ts";

/** A time of day on 1 March 2026, in UTC. */
export const at = (time: string) => Date.parse(`2026-03-01T${time}Z`);
export const span = (from: string, to: string) => ({ from: at(from), to: at(to) });
/** The same, as a rule has it. */
export const between = (from: string, to: string) => ({
  from: `2026-03-01T${from}Z`,
  to: `2026-03-01T${to}Z`,
});

/** Makes an identity for each name, and writes NAME.identity. Returns the policy's `principals`, and the secrets. */
export async function enrol(cluster: TestCluster, ...names: string[]) {
  const principals: Record<string, string> = {};
  const secrets: Record<string, string> = {};
  for (const name of names) {
    ({ publicPart: principals[name], secret: secrets[name] } = await generateIdentity());
    cluster.write(`${name}.identity`, secrets[name]);
  }
  return { principals, secrets };
}

/** A bare connection to one server, with none of the SDK's manners. */
export function dial(cluster: TestCluster, secret: string, server: number) {
  const { description } = cluster;
  return new Connection(
    new wasm.Core(description),
    wasm.Identity.parse(secret),
    description.servers[server - 1],
  );
}

/** Makes one call on a connection of its own. */
export function callOnce(cluster: TestCluster, secret: string, server: number, method, params) {
  const connection = dial(cluster, secret, server);
  return connection.call(method, params).finally(() => connection.close("done"));
}

/** The first steps of reading `selection` from the one batch of `file` that holds it. */
export function planRead(cluster: TestCluster, file: Uint8Array, selection) {
  const core = new wasm.Core(cluster.description);
  const head = file.subarray(0, wasm.headLength(file, file.length));
  const tail = file.subarray(-wasm.tailLength(file, file.length));
  const [{ offset, length, entry }] = core.locate(head, tail, file.length, selection).batches;
  const batch = file.subarray(offset, offset + length);
  const { cover } = core.plan(head, entry, batch, selection);
  return { core, head, batch, cover, request: core.openNodes(head, [cover], Uint16Array.of(1, 2)).request };
}

/** Changes the last place where `bytes` hold `old`. */
export function replaceLast(bytes: Uint8Array, old: Uint8Array | string, replacement: Uint8Array | string) {
  const buffer = Buffer.from(bytes);
  const start = buffer.lastIndexOf(old);
  if (start < 0) throw new Error("there is nothing to replace");
  return Buffer.concat([
    buffer.subarray(0, start),
    Buffer.from(replacement),
    buffer.subarray(start + old.length),
  ]);
}

export async function health({ url }: { url: string }) {
  const response = await fetch(`${url.replace("ws:", "http:")}/health`);
  return { status: response.status, ...(await response.json()) };
}
