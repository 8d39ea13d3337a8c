// The frozen shares of aes, hmac and kmac keys. They are never made again, and they are PUBLIC TEST KEYS.

import { connect } from "@keymoot/sdk";
import { expect, onTestFinished, test } from "vitest";
import { startSampleCluster } from "../harness/sample-cluster.ts";
import { cmac, hex, hmac, kmac } from "./reference.ts";

const secret = Uint8Array.from({ length: 32 }, (_, i) => i);

test("the stored shares give the standard tags", async () => {
  const dev = await startSampleCluster("circuits");
  onTestFinished(dev.stop);
  const kms = await connect({ cluster: dev.cluster, identity: dev.admin });
  onTestFinished(() => kms.close());
  const tags = { aes: cmac(secret, "a"), hmac: hmac(secret, "a"), kmac: kmac(secret, "a", "sample") };
  for (const [kind, tag] of Object.entries(tags)) expect(hex(await kms[kind](kind).sign("a"))).toBe(hex(tag));
});
