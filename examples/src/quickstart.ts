// `npm start`: run a 2-of-3 cluster, encrypt a day of payments, and read one hour of them.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "@keymoot/sdk";
import { startDevCluster } from "@keymoot/server";

const dir = await mkdtemp(join(tmpdir(), "keymoot-quickstart-"));
const dev = await startDevCluster({ dir });
try {
  console.log(
    `Started ${dev.servers.length} key servers. Any ${dev.cluster.threshold} serve a request, and none holds the key.`,
  );
  const kms = await connect({ cluster: dev.cluster, identity: dev.admin });
  const payments = kms.records("default");

  const rows = Array.from({ length: 144 }, (_, i) => ({
    at: new Date(Date.UTC(2026, 2, 1, 0, 10 * i)),
    cents: 500 + ((i * 7919) % 9500),
  }));
  const file = await payments.encrypt(rows, { encode: (row) => JSON.stringify(row), time: (row) => row.at });
  console.log(`Encrypted ${rows.length} payments, one every ten minutes of a day.`);

  process.kill(Number(dev.servers[0]?.pid));
  console.log("Stopped server 1. Reading 14:00 to 15:00 with the other two:");
  for await (const record of payments.decrypt(file, { from: "2026-03-01T14:00Z", to: "2026-03-01T15:00Z" })) {
    console.log(`  ${new TextDecoder().decode(record)}`);
  }
  kms.close();
  console.log(
    "Next: `npm run cluster` keeps a cluster running, and `npx keymoot --help` lists the commands.",
  );
} finally {
  await dev.stop();
  await rm(dir, { recursive: true });
}
