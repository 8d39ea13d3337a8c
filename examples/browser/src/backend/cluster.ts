// What an administrator does once, before the app runs.

import type { KeyObject } from "node:crypto";
import { connect } from "@keymoot/sdk";
import type { DevCluster } from "@keymoot/server";

/** The app's name in the policy. */
export const ISSUER = "demo";

const COMMON_PASSWORDS =
  "123456 12345678 123456789 111111 abc123 admin dragon football hunter2 iloveyou letmein monkey password password1 qwerty sunshine trustno1 welcome";

/** Trusts the app's grants, and gives the OPRF outputs of some common passwords, in hexadecimal. */
export async function prepareCluster(
  dev: DevCluster,
  origin: string,
  grantKey: KeyObject,
): Promise<string[]> {
  const policy = {
    version: 1,
    origins: [origin],
    issuers: { [ISSUER]: { algorithm: "ES256", key: grantKey.export({ type: "spki", format: "pem" }) } },
    rules: [
      { principal: "admin", key: "*", operations: ["*"] },
      { issuer: ISSUER, key: "default", operations: ["encrypt", "decrypt"] },
      { issuer: ISSUER, key: "passwords", operations: ["oprf"], quota: { elements: 200, per: "1h" } },
      { issuer: ISSUER, key: "*", operations: ["audit"] },
    ],
  };
  const kms = await connect({ cluster: dev.cluster, identity: dev.admin });
  try {
    const { admin } = kms;
    await admin.apply(
      admin.sign(admin.draftPolicy(JSON.stringify(policy), (await admin.policy())?.number ?? 0)),
    );
    await admin.createKey("passwords", "oprf");
    const { outputs } = await kms.oprf("passwords").evaluate(COMMON_PASSWORDS.split(" "));
    return outputs.map((output) => Buffer.from(output).toString("hex")).sort();
  } finally {
    kms.close();
  }
}
