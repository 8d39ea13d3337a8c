// What a change of the cluster means for a server's keys, and for its runs in progress.

import { KeymootError } from "@keymoot/sdk";
import type { wasm } from "@keymoot/sdk/internal";
import type { ChangeHooks } from "./cluster-keeper.ts";
import type { Services } from "./services.ts";

export function changeHooks(services: Services): ChangeHooks {
  const { id, keys, generating } = services;
  return {
    /** A description voids every key that it does not name, so it must name all that there are. */
    async vet(next) {
      await keys.reload();
      const voided = keys.list().certificates.find((certificate) => !holds(next, certificate));
      if (voided) {
        const { name, version } = services.core.verifyCertificate(voided);
        throw new KeymootError(
          "CONFLICT",
          `server ${id} has version ${version} of key ${name}, which this description would strand: draft it again`,
        );
      }
      if (generating.size > 0)
        throw new KeymootError(
          "CONFLICT",
          `server ${id} is making shares of a key: try again when it has finished`,
        );
    },

    changed() {
      for (const run of generating.values())
        run.abort(new KeymootError("CONFLICT", "the cluster has changed"));
    },
  };
}

function holds(core: wasm.Core, certificate: Uint8Array): boolean {
  try {
    core.verifyCertificate(certificate);
    return true;
  } catch {
    return false;
  }
}
