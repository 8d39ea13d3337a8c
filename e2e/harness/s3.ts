// A real S3-compatible server, SeaweedFS, on loopback. Tests that need it skip where `weed` is absent.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import getPort from "get-port";
import { vi } from "vitest";

/** For `describe.skipIf`. Never true where KEYMOOT_REQUIRE_S3 is set, so that there the test fails. */
export const noWeed = spawnSync("weed", ["version"]).error !== undefined && !process.env.KEYMOOT_REQUIRE_S3;

export const BUCKET = "ledgers";
const KEYS = { accessKeyId: "test-access", secretAccessKey: "test-secret" };

/** Keeps the AWS SDK to one endpoint and static credentials, whatever this machine's settings are. */
export function awsEnv(endpoint: string) {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "false",
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
    AWS_SESSION_TOKEN: undefined,
    AWS_PROFILE: undefined,
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    AWS_EC2_METADATA_DISABLED: "true",
  };
}

export async function startS3() {
  const dir = mkdtempSync(join(tmpdir(), "keymoot-s3-"));
  const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
  const identities = [{ name: "test", credentials, actions: ["Admin", "Read", "Write", "List"] }];
  writeFileSync(join(dir, "s3.json"), JSON.stringify({ identities }));
  const ports: Record<string, number> = {};
  for (const part of ["master", "volume", "filer", "s3"]) {
    for (const flag of [`${part}.port`, `${part}.port.grpc`])
      ports[flag] = await getPort({ host: "127.0.0.1" });
  }
  const flags = {
    ...ports,
    dir,
    ip: "127.0.0.1",
    "ip.bind": "127.0.0.1",
    "master.telemetry": false,
    "master.peers": "none",
    "master.volumeSizeLimitMB": 256,
    "volume.max": 32,
    "volume.minFreeSpace": 0,
    "filer.localSocket": join(dir, "filer.sock"),
    s3: true,
    "s3.config": join(dir, "s3.json"),
    "s3.localSocket": join(dir, "s3.sock"),
    "s3.port.iceberg": 0,
  };
  const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
  const weed = spawn("weed", ["server", ...args], { cwd: dir, stdio: "ignore" });
  await once(weed, "spawn");

  const endpoint = `http://127.0.0.1:${ports["s3.port"]}`;
  const env = awsEnv(endpoint);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  vi.stubEnv("AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED", "true");
  const client = new S3Client({
    endpoint,
    region: env.AWS_REGION,
    credentials: { ...KEYS },
    forcePathStyle: true,
  });
  const put = (Key: string, Body: Uint8Array | string) =>
    client.send(new PutObjectCommand({ Bucket: BUCKET, Key, Body }));
  const stop = async () => {
    client.destroy();
    if (weed.kill("SIGKILL")) await once(weed, "exit");
    rmSync(dir, { recursive: true, force: true });
    // No option moves these.
    for (const part of ["master", "volume", "filer", "s3"])
      rmSync(`/tmp/seaweedfs-${part}-grpc-${ports[`${part}.port.grpc`]}.sock`, { force: true });
  };
  try {
    const patiently = { timeout: 60_000, interval: 100 };
    await vi.waitFor(() => client.send(new CreateBucketCommand({ Bucket: BUCKET })), patiently);
    await vi.waitFor(() => put("ready", "yes"), patiently);
  } catch (error) {
    await stop();
    throw error;
  }
  return { client, endpoint, env, put, stop };
}
