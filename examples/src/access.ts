// A writer encrypts a day of payments, an analyst reads one hour of them, and an auditor sees it all.

import { generateIdentity, KeymootError } from "@keymoot/sdk";
import { withDevCluster } from "./program/dev-cluster.ts";

await withDevCluster(async (dev, signIn) => {
  // Each makes an identity, keeps its secret, and hands its public part to the administrator.
  const [writerId, analystId, auditorId] = await Promise.all([
    generateIdentity(),
    generateIdentity(),
    generateIdentity(),
  ]);
  const policy = `version: 1
principals:
  writer: ${writerId.publicPart}
  analyst: ${analystId.publicPart}
  auditor: ${auditorId.publicPart}
rules:
  - principal: writer
    key: default
    operations: [encrypt]
    dataset: payments
  - principal: analyst
    key: default
    operations: [decrypt]
    dataset: payments
    from: 2026-03-01T14:00Z
    to: 2026-03-01T15:00Z
  - principal: auditor
    key: "*"
    operations: [audit]
`;
  const { admin } = await signIn(dev.admin);
  await admin.apply(admin.sign(admin.draftPolicy(policy, (await admin.policy())?.number ?? 0)));

  const writer = (await signIn(writerId.secret)).records("default");
  const rows = Array.from({ length: 96 }, (_, i) => ({
    at: new Date(Date.UTC(2026, 2, 1, 0, 15 * i)),
    cents: 500 + ((i * 7919) % 9500),
  }));
  const file = await writer.encrypt(rows, {
    dataset: "payments",
    encode: (row) => JSON.stringify(row),
    time: (row) => row.at,
  });
  console.log(`The writer encrypts ${rows.length} payments, and cannot read them back:`);
  await show(writer.decrypt(file));

  const analyst = (await signIn(analystId.secret)).records("default");
  const hour = { from: "2026-03-01T14:00Z", to: "2026-03-01T15:00Z" };
  console.log("The analyst reads 14:00 to 15:00:");
  await show(analyst.decrypt(file, { ...hour, reason: "chargeback review" }));
  console.log("But not until 16:00:");
  await show(analyst.decrypt(file, { ...hour, to: "2026-03-01T16:00Z" }));

  const auditor = await signIn(auditorId.secret);
  console.log("The auditor cannot read payments:");
  await show(auditor.records("default").decrypt(file, hour));
  console.log("But sees who asked for which:");
  const { accesses } = await auditor.audit.query({ key: "default" });
  for (const { principal, operation, outcome, elements, reason } of accesses) {
    const why = reason === undefined ? "" : `, ${JSON.stringify(reason)}`;
    if (elements) console.log(`  ${principal} ${operation} ${outcome}: ${elements} records${why}`);
  }
  for (const { server, problems } of (await auditor.audit.verify()).logs)
    console.log(`  The log of server ${server} ${problems.length === 0 ? "is whole" : "is damaged"}.`);
});

async function show(records: AsyncIterable<Uint8Array>): Promise<void> {
  try {
    for await (const record of records) console.log(`  ${new TextDecoder().decode(record)}`);
  } catch (error) {
    if (!(error instanceof KeymootError && error.code === "DENIED")) throw error;
    console.log(`  ${error.code}: ${error.message}`);
  }
}
