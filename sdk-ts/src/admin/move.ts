// Taking the keys from a cluster's former servers to its present ones.

import type { KeyInfo } from "../../wasm/keymoot.js";
import type { Client } from "../client.ts";
import { latestEpochs } from "../keys.ts";
import { holdersOf, relay, settledHoldings, stateOf, statusOf } from "./holdings.ts";
import type { Admin } from "./index.ts";

export interface MoveOptions {
  /** Servers that are not to deal, such as one that cheated in the last attempt. They still get shares. */
  without?: number[];
  /** Hears of each key, in its new epoch. */
  onMoved?: (key: KeyInfo) => void;
  signal?: AbortSignal;
}

/** Operators destroy the old servers on its word, so it resolves only if every server has every key. */
export async function moveKeys(client: Client, admin: Admin, options: MoveOptions): Promise<void> {
  const { without, onMoved, signal } = options;
  const reports = await settledHoldings(client, "all", signal);
  const all = [...reports.values()];
  for (const key of latestEpochs(all.flatMap(({ keys }) => keys))) {
    const { name, version, fingerprint, state, moved } = statusOf(client, all, key);
    const { order } = stateOf(all, key.info);
    if (order && state === "destroyed") {
      // The new servers must remember it too, or its version could one day be given out again.
      await client.quorum.survey((link) => link.call("setKeyState", { order }, { signal }));
      await relay(client, key.certificate, signal);
    } else if (!moved || holdersOf(reports, key.info).length < reports.size) {
      const draft = await admin.keys.draftRefresh(name, { version, fingerprint, without, signal });
      const made = await admin.apply(admin.sign(draft), { signal });
      if (made.key) onMoved?.(made.key);
    }
  }
}
