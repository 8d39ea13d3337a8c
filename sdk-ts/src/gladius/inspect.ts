import { loadJointModule } from "../joint/module.ts";
import type { Source } from "../records/source.ts";
import { readerOf, survey } from "./reading.ts";

export interface GladiusAddress {
  owner?: string;
  labels: Record<string, string>;
}

/** The owner and labels that a ciphertext claims. If it decrypts, they are the ones that its writer gave. */
export async function inspectGladius(
  source: Source,
  { signal }: { signal?: AbortSignal } = {},
): Promise<GladiusAddress> {
  return (await loadJointModule()).gladiusAddress(
    await survey(await readerOf(source, signal), new Uint8Array()),
  );
}
