// What the examples that bring their own cluster have in common.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, type Keymoot } from "@keymoot/sdk";
import { type DevCluster, startDevCluster } from "@keymoot/server";

/** Runs a story on a new 2-of-3 cluster, and then removes it. `signIn` takes the text of an identity. */
export async function withDevCluster(
  story: (dev: DevCluster, signIn: (identity: string) => Promise<Keymoot>) => Promise<void>,
): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), "keymoot-example-"));
  const dev = await startDevCluster({ dir });
  const clients: Keymoot[] = [];
  try {
    await story(dev, async (identity) => {
      const client = await connect({ cluster: dev.cluster, identity });
      clients.push(client);
      return client;
    });
  } finally {
    for (const client of clients) client.close();
    await dev.stop();
    await rm(dir, { recursive: true });
  }
}
