import { inspect as show } from "node:util";
import { inspect, verify } from "@keymoot/sdk";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { TestCluster, texts } from "./harness/cluster.ts";
import { startDouble } from "./harness/double.ts";
import { serveBytes } from "./harness/http.ts";
import { DAY, HEADER, HOUR, iso, ledger, TIMED_CSV } from "./harness/ledger.ts";

const QUERY = "?X-Amz-Signature=sesame";
const rows = ledger(300, { width: 200 });
let cluster: TestCluster;
let file: Uint8Array;

beforeAll(async () => {
  cluster = await TestCluster.start();
  file = await cluster.admin.records("default").encrypt(rows, { grain: 50 });
});
afterAll(() => cluster?.stop());

async function serve(bytes = file) {
  const site = await serveBytes(bytes);
  onTestFinished(site.close);
  return site;
}

const read = (url, options?) => texts(cluster.admin.records("default").decrypt(url, options));

async function failureOf(url) {
  const error = await read(url + QUERY).catch((error) => error);
  expect(show(error, { depth: 9, showHidden: true })).not.toContain("sesame");
  return error;
}

test("one hour out of 24 fetches under 1.2 times its bytes, in one round trip to the key servers", async () => {
  const day = ledger(24 * 3600, { stepMs: 1000, width: 256 });
  const input = HEADER + day.join("");
  const site = await serve(
    (await cluster.keymoot(["encrypt", ...TIMED_CSV, "--grain", "1m"], { input })).bytes,
  );

  const calls: string[] = [];
  const urls = {};
  for (const id of [1, 2, 3]) {
    const double = await startDouble(cluster, id, ({ method, params, forward }) => {
      calls.push(`${method} ${params?.call ?? ""}`.trim());
      return forward();
    });
    onTestFinished(double.close);
    urls[id] = double.url;
  }
  const watched = cluster.write("watched.json", JSON.stringify(cluster.rerouted(urls)));
  const window = ["--from", iso(DAY + 14 * HOUR), "--to", iso(DAY + 15 * HOUR)];
  const { stdout } = await cluster.keymoot(["decrypt", site.url + QUERY, ...window, "--cluster", watched]);

  const hour = day.slice(14 * 3600, 15 * 3600).join("");
  expect(stdout === HEADER + hour).toBe(true);
  expect(site.sent / hour.length).toBeLessThan(1.2);
  // One request, sent to each of the servers that were asked. `hello` is part of connecting.
  const requests = calls.filter((call) => call !== "hello");
  expect([...new Set(requests)]).toEqual([expect.stringMatching(/^evaluate/)]);
  expect(requests.length).toBeLessThanOrEqual(3);
});

test("decrypt, inspect and verify read a URL with GET and a Range that needs no preflight", async () => {
  const site = await serve();
  expect(await read(site.url + QUERY)).toEqual(rows);
  expect(await read(new URL(site.url), { range: [120, 130] })).toEqual(rows.slice(120, 130));
  expect((await inspect(site.url)).records).toBe(300);
  expect((await verify(site.url, { cluster: cluster.description })).records).toBe(300);
  expect(JSON.parse((await cluster.keymoot(["inspect", site.url, "--json"])).stdout).records).toBe(300);
  for (const { method, headers } of site.requests) {
    expect([method, headers["if-match"], headers["if-range"]]).toEqual(["GET", undefined, undefined]);
    expect(headers.range).toMatch(/^bytes=\d+-\d*$/);
  }
});

test("a URL is readable where CORS hides Content-Range and ETag", async () => {
  const site = await serve();
  site.hidden = ["content-range", "etag"];
  expect(await read(site.url)).toEqual(rows);
});

test("neighbouring small batches are fetched as one", async () => {
  async function* slowly() {
    for (const row of rows.slice(0, 12)) yield await new Promise((resolve) => setTimeout(resolve, 15, row));
  }
  const bytes = await cluster.admin.records("default").encrypt(slowly(), { flushMs: 1 });
  expect((await inspect(bytes)).batches.length).toBeGreaterThan(5);
  const site = await serve(bytes);
  expect(await read(site.url)).toEqual(rows.slice(0, 12));
  expect(site.requests.length).toBe(3);
});

test("a busy server, a dropped connection and a cut body are tried again", async () => {
  const site = await serve();
  site.interfere = (request, response, count) => {
    if (count === 0) return response.writeHead(503).end();
    if (count === 2) return request.socket.destroy();
    if (count !== 4) return false;
    response
      .writeHead(206, { etag: `"${site.etag}"`, "content-length": 999 })
      .write("cut", () => response.destroy());
    return true;
  };
  expect(await read(site.url)).toEqual(rows);
  expect(site.requests.length).toBe(6);
});

test("a server that stays down is an outage, and not damage", async () => {
  const site = await serveBytes(file);
  site.close();
  expect(await failureOf(site.url)).toMatchObject({
    code: "STORAGE_UNAVAILABLE",
    message: `cannot read ${site.url}: the connection failed (ECONNREFUSED)`,
  });
});

test.each([
  ["its ETag", (site) => Object.assign(site, { etag: "other" })],
  ["its size", (site) => Object.assign(site, { bytes: Buffer.concat([file, file]) })],
  ["nothing left", (site) => Object.assign(site, { bytes: new Uint8Array() })],
])("an object that changes during the read is told by %s", async (_, change) => {
  const site = await serve();
  site.interfere = (_request, _response, count) => void (count === 2 && change(site));
  expect(await failureOf(site.url)).toMatchObject({
    code: "CONFLICT",
    message: expect.stringMatching(/changed while/),
  });
});

test("a server that ignores Range, or sends another range, is refused at once", async () => {
  for (const [status, headers] of [[200], [206, { "content-range": `bytes 1-9/${file.length}` }]]) {
    const site = await serve();
    site.interfere = (_, response) =>
      response.writeHead(status, headers).end(status === 200 ? file : file.subarray(1, 10));
    expect((await failureOf(site.url)).message).toMatch(/ignores Range/);
    expect(site.requests.length).toBe(1);
  }
});

test("an abort ends a read that the server leaves hanging", async () => {
  const [site, abort] = [await serve(), new AbortController()];
  site.interfere = () => !abort.abort(new Error("enough"));
  await expect(read(site.url, { signal: abort.signal })).rejects.toThrow("enough");
});

test("no error holds a URL's query or password", async () => {
  const site = await serve();
  site.interfere = (request, response) => response.writeHead(403, request.url).end(request.url);
  expect((await failureOf(site.url)).message).toBe(
    `cannot read ${site.url}: HTTP 403. If the URL is presigned, it may have expired`,
  );
  expect((await failureOf(site.url.replace("//", "//me:sesame@"))).code).toBe("INVALID_INPUT");
  expect((await failureOf("http://[bad/")).code).toBe("INVALID_INPUT");

  const [local, url] = [cluster.write("local.km", file), site.url + QUERY];
  for (const args of [
    ["decrypt", local, url],
    ["encrypt", url],
    ["decrypt", local, "-o", url],
    ["inspect", url.replace("http", "htp")],
    ["verify", url.replace("//", "/")],
  ]) {
    const { status, stderr } = await cluster.keymoot(args);
    expect(status, stderr).toBe(2);
    expect(stderr).not.toContain("sesame");
  }
});
