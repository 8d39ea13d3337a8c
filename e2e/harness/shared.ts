// Public test files lie in `shared`, beside the repository. Tests that need them skip where it is absent.

import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

export function sharedPath(path: string) {
  return fileURLToPath(new URL(`../../../shared/${path}`, import.meta.url));
}

/** For `test.skipIf`. Never true where KEYMOOT_REQUIRE_SHARED is set, so that there the test fails. */
export const noShared = !existsSync(sharedPath("")) && !process.env.KEYMOOT_REQUIRE_SHARED;
