// Making and importing `aes`, `hmac` and `kmac` keys.

import type { Dealt, KeyOrder, Kind } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { KeymootError } from "../errors.ts";
import { loadJointModule } from "../joint/module.ts";

export type CircuitKind = "aes" | "hmac" | "kmac";

/** What an AES key is for. It has one mode for life, so that the right to one gives no other. */
export type AesMode = "cmac" | "ctr" | "blocks";

export interface CircuitKeyOptions {
  /** For an AES key. By default 256, or the size of the key that is imported. */
  bits?: 128 | 192 | 256;
  /** For a KMAC key: its customization string, which no request can change. */
  customization?: string;
}

export function isCircuitKind(kind: Kind): kind is CircuitKind {
  return kind === "aes" || kind === "hmac" || kind === "kmac";
}

/** The `parameters` of the order for a new key. */
export async function parametersFor(
  kind: Kind,
  options: CircuitKeyOptions & { mode?: string; parameters?: string; secret?: Uint8Array },
): Promise<string | undefined> {
  const { bits, customization, mode, secret } = options;
  if (bits !== undefined && kind !== "aes") throw invalid("only an AES key has a size in bits");
  if (customization !== undefined && kind !== "kmac")
    throw invalid("only a KMAC key has a customization string");
  if (!isCircuitKind(kind)) return options.parameters;
  if (options.parameters !== undefined && (bits ?? customization ?? mode) !== undefined)
    throw invalid("`parameters` stands in place of `bits`, `mode` and `customization`");
  if (kind === "aes" && secret && ![16, 24, 32].includes(secret.length))
    throw invalid(`an AES key has 16, 24 or 32 bytes, and this has ${secret.length}`);
  const chosen = {
    aes: `${bits ?? 8 * (secret?.length ?? 32)}-${mode ?? "cmac"}`,
    hmac: "sha256",
    kmac: customization ? `128:${customization}` : "128",
  };
  return (await loadJointModule()).circuitParameters({
    kind,
    parameters: options.parameters ?? chosen[kind],
  });
}

/** The same identity, key and order always give the same `publicKey`, and no other identity can. */
export async function dealState(client: Client, order: KeyOrder, secret: Uint8Array): Promise<Dealt> {
  const module = await loadJointModule();
  const { servers, threshold } = client.cluster;
  const importer = new TextEncoder().encode(client.credentials.identity.toFile());
  try {
    return module.dealState(
      order,
      secret,
      Uint16Array.from(servers, ({ id }) => id),
      threshold,
      importer,
    );
  } finally {
    importer.fill(0);
  }
}

function invalid(message: string): KeymootError {
  return new KeymootError("INVALID_INPUT", message);
}
