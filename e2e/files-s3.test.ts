import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { GetObjectCommand, ListMultipartUploadsCommand, ListObjectsV2Command } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { TestCluster } from "./harness/cluster.ts";
import { DAY, HEADER, HOUR, iso, launch, ledger, TIMED_CSV } from "./harness/ledger.ts";
import { awsEnv, BUCKET, noWeed, startS3 } from "./harness/s3.ts";

describe.skipIf(noWeed)("S3 (needs `weed`: see .ci/seaweedfs)", () => {
  // More than one part of an upload.
  const large = HEADER + ledger(14_000, { width: 1000 }).join("");
  const small = HEADER + ledger(200).join("");
  const at = (key) => `s3://${BUCKET}/${key}`;
  let cluster: TestCluster;
  let s3: Awaited<ReturnType<typeof startS3>>;
  let sealed: Buffer;

  beforeAll(async () => {
    await Promise.all([
      TestCluster.start().then((started) => (cluster = started)),
      startS3().then((started) => (s3 = started)),
    ]);
    sealed = (await run(["encrypt", ...TIMED_CSV], { input: small })).bytes;
    await s3.put("small.km", sealed);
  });
  afterAll(() => Promise.all([cluster?.stop(), s3?.stop()]));

  const run = (args, { env = {}, input = "" } = {}) =>
    cluster.keymoot(args, { input, env: { ...s3.env, ...env } });
  const get = (Key) => new GetObjectCommand({ Bucket: BUCKET, Key });
  const keys = async (Prefix) =>
    (await s3.client.send(new ListObjectsV2Command({ Bucket: BUCKET, Prefix }))).Contents ?? [];
  const uploads = async () =>
    (await s3.client.send(new ListMultipartUploadsCommand({ Bucket: BUCKET }))).Uploads ?? [];

  /** Stands in front of the server. `before` runs ahead of each ranged GET, and may have its body cut. */
  async function proxy(before) {
    let count = 0;
    const server = createServer(async (request, response) => {
      const cut = request.headers.range && (await before(count++)) === "cut";
      const { method, headers, url } = request;
      const onward = forward(s3.endpoint + url, { method, headers }, (answer) => {
        response.writeHead(answer.statusCode, answer.headers);
        if (cut) response.write("x", () => response.destroy());
        else answer.pipe(response);
      });
      request.pipe(onward);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    return awsEnv(`http://127.0.0.1:${server.address().port}`);
  }

  test("a file goes from object to object and back, byte for byte", async () => {
    await s3.put("in/a day+1.csv", large);
    expect(
      await run(["encrypt", at("in/a day+1.csv"), "--time-field", "time", "-o", at("day.km")]),
    ).toMatchObject({ status: 0, stderr: "" });
    expect(JSON.parse((await run(["inspect", at("day.km"), "--json"])).stdout).records).toBe(14_000);
    expect(await run(["decrypt", at("day.km"), "-o", at("out.csv")])).toMatchObject({
      status: 0,
      stderr: "",
    });
    expect((await (await s3.client.send(get("out.csv"))).Body.transformToString()) === large).toBe(true);
  });

  test("a window is read across a prefix", async () => {
    const hours = [0, 1, 2].map((hour) => ledger(2, { from: DAY + hour * HOUR, stepMs: 1000 }));
    for (const [hour, rows] of hours.entries()) {
      const options = { preamble: HEADER, time: (row) => row.split(",")[0] };
      await s3.put(`hours/${hour}.km`, await cluster.admin.records("default").encrypt(rows, options));
    }
    await Promise.all([s3.put("hours/_SUCCESS", "done"), s3.put("hours-old/0.km", "junk")]);
    const { stdout } = await run(["decrypt", at("hours/"), "--from", iso(DAY + HOUR + 1000)]);
    expect(stdout).toBe(HEADER + hours[1][1] + hours[2].join(""));
    expect((await run(["decrypt", at("hours/"), "-o", at("hours/1.km")])).stderr).toContain("is the input");
  });

  test("a presigned URL is read, and a wrong signature is not repeated", async () => {
    const url = await getSignedUrl(s3.client, get("small.km"));
    expect((await run(["decrypt", url])).stdout).toBe(small);
    const { status, stderr } = await run(["decrypt", url.replace("X-Amz-Signature=", "$&0")]);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/small\.km: HTTP 403[^?=]*$/)]);
  });

  test.each(["Ctrl-C", "a bad row"])("%s leaves no object and no parts", async (cause) => {
    const { child, ended } = launch(cluster, ["encrypt", ...TIMED_CSV, "-o", at("partial.km")], {
      env: s3.env,
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.write(large);
    await vi.waitFor(async () => expect(await uploads()).toHaveLength(1), { timeout: 60_000, interval: 100 });
    if (cause === "Ctrl-C") child.kill("SIGINT");
    else child.stdin.write("soon,1,x\n");
    expect(await ended).toMatchObject(
      cause === "Ctrl-C"
        ? { signal: "SIGINT", stderr: "" }
        : { status: 2, stderr: expect.stringContaining("Line 14002") },
    );
    expect([await keys("partial"), await uploads()]).toEqual([[], []]);
  });

  test("a body that breaks off is fetched again", async () => {
    const env = await proxy((count) => count === 1 && "cut");
    expect((await run(["decrypt", at("small.km")], { env })).stdout).toBe(small);
  });

  test("an object that is replaced during the read is an error that says so", async () => {
    await s3.put("replaced.km", sealed);
    const env = await proxy((count) => count === 1 && s3.put("replaced.km", Buffer.alloc(sealed.length)));
    const { status, stderr } = await run(["decrypt", at("replaced.km")], { env });
    expect([status, stderr]).toEqual([1, expect.stringContaining("changed while it was being read")]);
  });

  test.each([
    [["decrypt", at("absent.km")], {}, "no such bucket or object"],
    [["decrypt", at("absent/")], {}, "no object under"],
    [["encrypt", "-o", at("folder/")], {}, "is a prefix"],
    [["encrypt", "-o", at("denied.km")], { AWS_SECRET_ACCESS_KEY: "wrong" }, "access is denied"],
  ])("%j names the cause", async (args, env, words) => {
    expect(await run(args, { env })).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  });

  test("the AWS SDK is loaded only for s3://", async () => {
    const probe =
      'process.on("exit", () => console.error(Object.keys(require.cache).some((p) => p.includes("@aws-sdk"))))';
    const env = { NODE_OPTIONS: `--require ${cluster.write("probe.cjs", probe)}` };
    expect((await run(["inspect", cluster.write("local.km", sealed)], { env })).stderr).toBe("false\n");
    expect((await run(["inspect", at("small.km")], { env })).stderr).toBe("true\n");
  });
});
