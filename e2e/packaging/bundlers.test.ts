// One small app, built from the packed SDK by each bundler with no plugin and no configuration for it.

import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import * as esbuild from "esbuild";
import type { Browser } from "playwright-core";
import * as vite from "vite";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import webpack from "webpack";
import { complaintsOf, launchChromium, noChromium } from "../harness/chromium.ts";
import { TestCluster } from "../harness/cluster.ts";
import { emptyProject, install, pack, shell } from "../harness/packages.ts";
import { PAGE_ORIGINS } from "../harness/sdk-page.ts";
import { STRICT_CSP, serveSite } from "../harness/site.ts";
import { noSlow } from "../harness/slow.ts";

const PAGE = '<!doctype html><script type="module" src="./main.js"></script>';

/** It has enough rows to go to a worker in Node too. */
const app = (from, login) => `
  import { connect } from "${from}";
  globalThis.result = connect(${JSON.stringify(login)}).then(async (kms) => {
    const key = kms.records("default");
    const file = await key.encrypt(Array.from({ length: 64 }, (_, i) => "row " + i), { grain: 1 });
    for await (const row of key.decrypt(file, { range: [7, 8] })) return new TextDecoder().decode(row);
  });`;

describe.skipIf(noSlow)("the packed SDK", () => {
  let cluster: TestCluster;
  let dir: string;
  let login: object;

  beforeAll(async () => {
    dir = emptyProject();
    cluster = await TestCluster.start();
    await cluster.setPolicy({ origins: PAGE_ORIGINS });
    await install(dir, [(await pack(dir)).sdk]);
    login = { cluster: cluster.description, identity: cluster.admins[0].secret };
    writeFileSync(join(dir, "index.html"), PAGE);
    writeFileSync(join(dir, "favicon.ico"), "");
    writeFileSync(join(dir, "main.js"), app("@keymoot/sdk", login));
  }, 300_000);
  afterAll(async () => {
    await cluster?.stop();
    rmSync(dir, { recursive: true });
  });

  describe.skipIf(noChromium)("runs in a page", () => {
    let browser: Browser;
    beforeAll(async () => {
      browser = await launchChromium();
    });
    afterAll(() => browser?.close());

    async function visit(url) {
      const page = await browser.newPage();
      onTestFinished(() => page.close());
      const complaints = complaintsOf(page);
      await page.goto(url);
      expect(await page.evaluate("result"), complaints.join("\n")).toBe("row 7");
      return {
        complaints,
        workers: [...new Set(page.workers().map((worker) => worker.url().split(":")[0]))],
      };
    }

    /** Builds into a new folder, and visits that. */
    async function visitBuild(build, csp = STRICT_CSP) {
      const out = join(dir, "out");
      rmSync(out, { recursive: true, force: true });
      mkdirSync(out);
      writeFileSync(join(out, "index.html"), PAGE);
      await build(out);
      const site = await serveSite([out], csp ? { "content-security-policy": csp } : {});
      onTestFinished(site.close);
      return visit(site.url);
    }

    const withEsbuild = (options) => (outdir) =>
      esbuild.build({ absWorkingDir: dir, entryPoints: ["main.js"], bundle: true, outdir, ...options });

    const BUILDS = {
      "a plain module script": (out) => {
        cpSync(join(dir, "node_modules/@keymoot/sdk/dist/browser"), join(out, "keymoot"), {
          recursive: true,
        });
        writeFileSync(join(out, "main.js"), app("./keymoot/index.js", login));
      },
      "vite build": (outDir) => vite.build({ root: dir, logLevel: "error", build: { outDir } }),
      webpack: async (path) => {
        const stats = await promisify(webpack)({
          mode: "production",
          context: dir,
          entry: "./main.js",
          output: { path },
        });
        expect(stats.toJson().errors).toEqual([]);
      },
      "esbuild, with the worker as a second entry": withEsbuild({
        entryPoints: { main: "main.js", "keymoot-worker": "@keymoot/sdk/browser/keymoot-worker.js" },
        format: "esm",
        splitting: true,
      }),
    };

    test.each(Object.keys(BUILDS))("under a strict policy, with workers: %s", async (name) => {
      expect(await visitBuild(BUILDS[name])).toEqual({ complaints: [], workers: ["http"] });
    });

    test("from Vite's development server", async () => {
      const server = await vite.createServer({
        root: dir,
        logLevel: "error",
        server: { host: "127.0.0.1", port: 0 },
      });
      onTestFinished(() => server.close());
      await server.listen();
      expect(await visit(server.resolvedUrls.local[0])).toEqual({ complaints: [], workers: ["http"] });
    });

    test.each(["esm", "iife"])("from one esbuild file, with workers from a blob: %s", async (format) => {
      expect((await visitBuild(withEsbuild({ format, minify: true }), "")).workers).toEqual(["blob"]);
    });

    test("from one esbuild file under a strict policy, saying how to get workers", async () => {
      const { complaints } = await visitBuild(withEsbuild({ format: "esm" }));
      expect(complaints).toContainEqual(expect.stringContaining("keymoot-worker.js beside your bundle"));
    });
  });

  test.each(["cjs", "esm"])(
    "runs in Node from one esbuild file, with no node_modules: %s",
    async (format) => {
      const outfile = cluster.path(format === "esm" ? "app.mjs" : "app.cjs");
      const contents = `${app("@keymoot/sdk", login)}
      process.once("worker", () => console.log("worker"));
      result.then(console.log);`;
      const options = {
        stdin: { contents, resolveDir: dir },
        bundle: true,
        platform: "node",
        format,
        outfile,
      };
      expect((await esbuild.build(options)).warnings).toEqual([]);
      expect(await shell(cluster.dir, ["node", outfile])).toBe("worker\nrow 7\n");
    },
  );

  test("can be imported in server-side rendering, even as the browser's build", async () => {
    writeFileSync(
      join(dir, "ssr.mjs"),
      'import { connect } from "@keymoot/sdk"; export default typeof connect;',
    );
    const print = 'import("./ssr.mjs").then((page) => console.log(page.default))';
    expect(await shell(dir, ["node", "--conditions=browser", "-e", print])).toBe("function\n");

    const options = { server: { middlewareMode: true, ws: false }, ssr: { noExternal: true } };
    const server = await vite.createServer({ root: dir, logLevel: "error", ...options });
    onTestFinished(() => server.close());
    expect((await server.ssrLoadModule("/ssr.mjs")).default).toBe("function");
  });
});
