// A drop box. Anyone encrypts to it offline, and each desk can read only what is addressed to it.
// Usage: node examples/dist/gladius.js

import { generateIdentity, importGladiusKey, type Keymoot, KeymootError } from "@keymoot/sdk";
import { withDevCluster } from "./program/dev-cluster.ts";

await withDevCluster(async (dev, signIn) => {
  const [news, sport] = await Promise.all([generateIdentity(), generateIdentity()]);
  const policy = `version: 1
principals:
  news-desk: ${news.publicPart}
  game-desk: ${sport.publicPart}
groups:
  desks: [news-desk, game-desk]
rules:
  - { group: desks, key: tips, operations: [unwrap], owners: [$self] }
`;
  const operator = await signIn(dev.admin);
  const { admin } = operator;
  await admin.createKey("tips", "gladius");
  await admin.apply(admin.sign(admin.draftPolicy(policy, (await admin.policy())?.number ?? 0)));
  const published = (await operator.gladius("tips").publicKey()).export();

  // The sender has that text and nothing else: no identity, and no connection.
  const publicKey = await importGladiusKey(published);
  const tip = await publicKey.encrypt("Look at the harbour contract.", {
    owner: "news-desk",
    labels: { topic: "city" },
  });
  console.log(`Encrypted a tip under ${publicKey.parameters}, in ${tip.length} bytes.`);

  const [newsDesk, gameDesk] = [await signIn(news.secret), await signIn(sport.secret)];
  await show("The news desk reads it", newsDesk, tip);
  await show("The game desk may not", gameDesk, tip);
  const readdressed = Buffer.from(tip);
  readdressed.write("game-desk", readdressed.indexOf("news-desk"));
  await show("And gains nothing by writing its own name on it", gameDesk, readdressed);
});

async function show(title: string, reader: Keymoot, ciphertext: Uint8Array): Promise<void> {
  const [outcome] = await reader.gladius("tips").decryptEach([ciphertext]);
  const text = outcome instanceof KeymootError ? outcome.code : new TextDecoder().decode(outcome);
  console.log(`${title}: ${text}`);
}
