import { createSecretKey, hkdfSync, type KeyObject } from "node:crypto";
import type { wasm } from "@keymoot/sdk/internal";

/** A key for one purpose, which only holders of the server's identity have. Stored data depends on it. */
export function derivedKey(identity: wasm.Identity, purpose: "mail/v1" | "backup/v1"): KeyObject {
  const secretLine = identity.toFile().trimEnd().split("\n").at(-1) as string;
  return createSecretKey(new Uint8Array(hkdfSync("sha256", secretLine, "", `keymoot/${purpose}`, 32)));
}
