// Says, after the results, which tests were left out and how to run them.

import { HOW_TO_GET_CHROMIUM, noChromium } from "./chromium.ts";
import { noPostgres } from "./postgres.ts";
import { noSlow } from "./slow.ts";

export function teardown() {
  if (noChromium) console.warn(`Browser tests are skipped. ${HOW_TO_GET_CHROMIUM}`);
  if (noPostgres) console.warn("PostgreSQL tests are skipped. Put `initdb` and `postgres` on the PATH.");
  if (noSlow)
    console.warn(
      "Slow tests (installs, bundlers, the demo, memory) are skipped. KEYMOOT_SLOW=1 includes them.",
    );
}
