// How the SDK loads and behaves in a page.

import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { noChromium } from "../harness/chromium.ts";
import { TestCluster } from "../harness/cluster.ts";
import { type Login, memoryByRound } from "../harness/page-measures.ts";
import { openSdkPage, PAGE_ORIGINS, type SdkPage } from "../harness/sdk-page.ts";
import { STRICT_CSP, serveSite } from "../harness/site.ts";
import { noSlow } from "../harness/slow.ts";

describe("the browser's WASM", () => {
  const bytes = readFileSync(new URL("../../sdk-ts/dist/browser/keymoot.wasm", import.meta.url));

  test("is at most 300 KB gzipped", () => {
    const hint = "is all that only servers call in rust-core/wasm/src/server.rs?";
    expect(gzipSync(bytes, { level: 9 }).length, hint).toBeLessThanOrEqual(300_000);
  });

  test("has the client's exports, and none for key generation, shares or MPC", () => {
    const names = WebAssembly.Module.exports(new WebAssembly.Module(bytes)).map(({ name }) => name);
    expect(names).toContain("core_sealBatch");
    expect(names.filter((name) => /createKey|share|^request_|mpc/i.test(name))).toEqual([]);
  });
});

describe.skipIf(noChromium)("a page", () => {
  let cluster: TestCluster;
  let tab: SdkPage;
  let login: Login;

  beforeAll(async () => {
    cluster = await TestCluster.start();
    await cluster.setPolicy({ origins: PAGE_ORIGINS });
    tab = await openSdkPage({ folders: [cluster.dir] });
    login = { cluster: cluster.description, identity: cluster.admins[0].secret };
  });
  beforeEach(async () => {
    tab.site.requests.length = 0;
    await tab.reload();
  });
  afterAll(() => Promise.all([tab?.close(), cluster?.stop()]));

  const wasmRequests = () =>
    tab.site.requests.filter(({ path }) => path.includes("wasm")).map(({ path }) => path);

  test("fetches the core at the first call, and once however many calls are first", async () => {
    expect(wasmRequests()).toEqual([]);
    const read = await tab.evaluate(async (sdk, login) => {
      const client = async (name) => {
        const key = (await sdk.connect({ ...login, lazy: true })).records("default");
        const call = async (row) =>
          new TextDecoder().decode((await Array.fromAsync(key.decrypt(await key.encrypt([row]))))[0]);
        return Promise.all([1, 2, 3].map((i) => call(name + i)));
      };
      return (await Promise.all([client("a"), client("b"), sdk.generateIdentity()])).slice(0, 2).flat();
    }, login);
    expect(read).toEqual(["a1", "a2", "a3", "b1", "b2", "b3"]);
    expect(wasmRequests()).toHaveLength(1);
  });

  test("takes a precompiled module in place of the embedded one, and refuses any other", async () => {
    const outcomes = await tab.evaluate(async (sdk, login) => {
      const empty = new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0));
      const outcomes = [];
      for (const wasm of [
        "keymoot.wasm",
        empty,
        await WebAssembly.compileStreaming(fetch("/keymoot.wasm")),
      ]) {
        const encrypted = sdk
          .connect({ ...login, wasm })
          .then((kms) => kms.records("default").encrypt(["x"]));
        outcomes.push(
          await encrypted.then(
            async (file) => (await sdk.inspect(file)).records,
            (error) => error.code,
          ),
        );
      }
      return outcomes;
    }, login);
    expect(outcomes).toEqual(["INVALID_INPUT", "INVALID_INPUT", 1]);
    expect(wasmRequests()).toEqual(["/keymoot.wasm"]);
  });

  test("is told what to add to a policy that forbids WebAssembly", async () => {
    const strict = await openSdkPage({ csp: STRICT_CSP.replace(" 'wasm-unsafe-eval'", "") });
    onTestFinished(strict.close);
    const message = await strict.evaluate(
      (sdk, login) => sdk.connect(login).catch((error) => error.message),
      login,
    );
    expect(message).toMatch(/Content Security Policy.*add 'wasm-unsafe-eval'/);
  });

  test("that the policy does not list is pointed to its origins", async () => {
    await cluster.setPolicy({});
    onTestFinished(() => cluster.setPolicy({ origins: PAGE_ORIGINS }));
    const message = await tab.evaluate(
      (sdk, login) => sdk.connect(login).catch((error) => error.message),
      login,
    );
    expect(message).toContain("`origins`");
  });

  test("gets turns while a slow source of rows is encrypted, and a slow reader reads them", async () => {
    const longestRuns = await tab.evaluate(async (sdk, login) => {
      const key = (await sdk.connect(login)).records("default");
      let [run, longest] = [0, 0];
      const timer = setInterval(() => {
        run = 0;
      });
      const work = () => {
        for (const end = performance.now() + 0.02; performance.now() < end; );
        longest = Math.max(longest, ++run);
        return "row";
      };
      const file = await key.encrypt(Array(12_000), { encode: work, grain: 1000 });
      const writing = longest;
      longest = 0;
      for await (const _ of key.decrypt(file)) work();
      clearInterval(timer);
      return [writing, longest];
    }, login);
    expect(Math.max(...longestRuns)).toBeLessThan(4000);
  });

  describe("with a file of 4 MB", () => {
    const range = [2000, 2002];
    const expected = ["2000", "2001"];

    beforeAll(async () => {
      const rows = Array.from({ length: 4000 }, (_, i) => String(i).padEnd(1000));
      cluster.write("large.km", await cluster.admin.records("default").encrypt(rows, { grain: 64 }));
    });

    test("reads a relative URL by range", async () => {
      const rows = await tab.evaluate(
        async (sdk, { range, ...login }) => {
          const key = (await sdk.connect(login)).records("default");
          const records = await Array.fromAsync(key.decrypt("/large.km", { range }));
          return records.map((record) => new TextDecoder().decode(record).trim());
        },
        { ...login, range },
      );
      expect(rows).toEqual(expected);
      const asked = tab.site.requests
        .filter(({ path }) => path === "/large.km")
        .map(({ range }) => /(\d+)-(\d+)/.exec(range));
      expect(asked.reduce((sum, [, first, last]) => sum + (last - first + 1), 0)).toBeLessThan(200_000);
    });

    test("reads a URL of another origin, which exposes no headers", async () => {
      const store = await serveSite([cluster.dir], { "access-control-allow-origin": "*" });
      onTestFinished(store.close);
      const other = await openSdkPage({ csp: STRICT_CSP.replace("ws:", `${store.url} ws:`) });
      onTestFinished(other.close);
      const count = await other.evaluate(
        async (sdk, { url, range, ...login }) => {
          const key = (await sdk.connect(login)).records("default");
          return (await Array.fromAsync(key.decrypt(new URL(url), { range }))).length;
        },
        { ...login, range, url: `${store.url}/large.km` },
      );
      expect(count).toBe(2);
      expect(store.requests.filter(({ range }) => !range)).toEqual([]);
    });

    test("reads only the parts of a File that a range needs", async () => {
      await tab.page.setContent("<input type=file>");
      await tab.page.setInputFiles("input", cluster.path("large.km"));
      const { rows, bytes } = await tab.evaluate(
        async (sdk, { range, ...login }) => {
          const [file] = document.querySelector("input").files;
          let bytes = 0;
          file.slice = (start, end) => {
            bytes += end - start;
            return Blob.prototype.slice.call(file, start, end);
          };
          const records = await Array.fromAsync(
            (await sdk.connect(login)).records("default").decrypt(file, { range }),
          );
          return { rows: records.map((record) => new TextDecoder().decode(record).trim()), bytes };
        },
        { ...login, range },
      );
      expect(rows).toEqual(expected);
      expect(bytes).toBeGreaterThan(2000);
      expect(bytes).toBeLessThan(200_000);
    });
  });

  test.skipIf(noSlow)("holds no more memory after thousands of calls", { timeout: 600_000 }, async () => {
    const isolated = await openSdkPage({ isolated: true });
    onTestFinished(isolated.close);
    const sizes = await memoryByRound(isolated, { ...login, rounds: 4, callsPerRound: 1000 });
    expect(sizes[3] - sizes[1]).toBeLessThan(500_000);
  });
});
