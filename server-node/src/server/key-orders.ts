// This server's part in the orders that make, refresh, retire and destroy keys.

import { KeymootError } from "@keymoot/sdk";
import { hasCode, type Params, type Remote, type wasm } from "@keymoot/sdk/internal";
import { isJoint } from "../joint/hall.ts";
import type { CryptoApi } from "./crypto-worker.ts";
import type { Services } from "./services.ts";

const STATE_CHANGES = { active: "reinstate-key", retired: "retire-key", destroyed: "destroy-key" };

/** What the audit log says of an order. */
interface Deed {
  name: string;
  version: number;
  operation: string;
  note: string;
}

/** Generates or imports a key, or a new version of one, and returns its certificate. */
export async function createKey(
  services: Services,
  { order: unchecked, dealing = new Uint8Array() }: Params<"createKey">,
): Promise<Uint8Array> {
  const { cluster, core, keys } = services;
  let release: (() => void) | undefined;
  try {
    const status = core.authorizeOrder(unchecked);
    const { order, digest } = status;
    if (!("createKey" in order.action))
      throw new KeymootError("INVALID_INPUT", "this order does not create a key");
    const { name, kind, version, epoch, imported } = order.action.createKey;
    if (imported) release = await reserve(services, imported, name);
    await keys.beginGeneration(order.action.createKey);
    const operation = version === 1 ? "create-key" : "rotate-key";
    const deed = { name, version, operation, note: `${kind} key${imported ? ", imported" : ""}` };
    return await runProtocol(services, status, deed, { kind, epoch }, (worker) =>
      worker.createKey(cluster, digest, order, dealing),
    );
  } finally {
    dealing.fill(0);
    release?.();
  }
}

/** The imports in progress in this process. */
const importing = new Set<{ publicKey: string; name: string }>();

/** One exponent under two names would let the rights to one be used on the other. */
async function reserve({ core, keys }: Services, publicKey: string, name: string): Promise<() => void> {
  const rival = [...importing].find((other) => other.publicKey === publicKey && other.name !== name);
  if (rival) throw new KeymootError("CONFLICT", `this key is being imported already, as ${rival.name}`);
  const claim = { publicKey, name };
  importing.add(claim);
  try {
    await keys.reload();
    const held = keys.list().certificates.map((certificate) => core.verifyCertificate(certificate));
    const twin = held.find((key) => key.publicKey === publicKey);
    if (twin) throw new KeymootError("CONFLICT", `this key is here already, as ${twin.name}`);
  } catch (error) {
    importing.delete(claim);
    throw error;
  }
  return () => void importing.delete(claim);
}

/** Gets a new share of a key, whether or not this server has an old one, and returns the new certificate. */
export async function refreshKey(
  services: Services,
  { order: unchecked, certificate }: Params<"refreshKey">,
): Promise<Uint8Array> {
  const { cluster, core, keys } = services;
  const status = core.authorizeOrder(unchecked);
  const { order, digest } = status;
  if (!("refreshKey" in order.action))
    throw new KeymootError("INVALID_INPUT", "this order does not refresh a key");
  const { name, version, fingerprint, from, epoch, dealers } = order.action.refreshKey;
  // The signatures do not cover the certificate, so a wrong one must not use up the order.
  const old = core.verifyCertificate(certificate);
  if (old.fingerprint !== fingerprint || old.epoch !== from)
    throw new KeymootError("INVALID_INPUT", "the certificate is not the one that the order names");
  await keys.certify(certificate).catch((error: unknown) => {
    if (!hasCode(error, "UNKNOWN_KEY")) throw error;
  });
  const share = (await keys.beginRefresh(order.action.refreshKey)) ?? new Uint8Array();
  const note = `epoch ${from} to ${epoch}, dealt by servers ${dealers.join(", ")}`;
  return runProtocol(services, status, { name, version, operation: "refresh-key", note }, old, (worker) =>
    worker.refreshKey(cluster, digest, order, certificate.slice(), share),
  );
}

export async function setKeyState(services: Services, unchecked: wasm.Order): Promise<void> {
  const status = services.core.authorizeOrder(unchecked);
  const { order } = status;
  if (!("setKeyState" in order.action))
    throw new KeymootError("INVALID_INPUT", "this order does not change a key's state");
  const change = order.action.setKeyState;
  const deed = { ...change, operation: STATE_CHANGES[change.state], note: `now ${change.state}` };
  await services.keys.setState(change, order, () => record(services, status, deed));
}

async function runProtocol(
  services: Services,
  status: wasm.OrderStatus,
  deed: Deed,
  { kind, epoch }: Pick<wasm.KeyInfo, "kind" | "epoch">,
  protocol: (worker: Remote<Pick<CryptoApi, "createKey" | "refreshKey">>) => Promise<Uint8Array>,
): Promise<Uint8Array> {
  const { keys, post, crypto, hall, generating } = services;
  const [key, stop] = [`${deed.name} ${deed.version}`, new AbortController()];
  generating.get(key)?.abort(new KeymootError("CONFLICT", "a later order for this key took over"));
  generating.set(key, stop);
  try {
    const certificate = await post.during(status.digest, stop, () =>
      isJoint(kind)
        ? hall.carryOut(status.digest, { name: deed.name, version: deed.version, epoch }, protocol)
        : crypto.run(protocol),
    );
    await record(services, status, deed);
    await keys.certify(certificate);
    return certificate;
  } finally {
    if (generating.get(key) === stop) generating.delete(key);
  }
}

function record({ audit }: Services, { digest, signers }: wasm.OrderStatus, deed: Deed): Promise<unknown> {
  return audit.record({
    principal: signers.join("+"),
    key: deed.name,
    keyVersion: deed.version,
    operation: deed.operation,
    outcome: "done",
    access: digest,
    note: `${deed.note}, signed by ${signers.join(", ")}`,
  });
}
