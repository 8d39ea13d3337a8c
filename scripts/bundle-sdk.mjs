// Bundles the SDK so that it needs nothing of a user's bundler: the WASM core and the worker are
// embedded as strings, and no CommonJS is left in it.

import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { allowRequire } from "./commonjs.mjs";
import { root } from "./run.mjs";

const sdk = join(root, "sdk-ts");
const jointWasm = join(sdk, "wasm/joint-client_bg.wasm");

/** @type {import("esbuild").BuildOptions & { metafile: true }} */
const common = { absWorkingDir: sdk, bundle: true, target: "es2023", logLevel: "warning", metafile: true };

export async function bundleSdk() {
  const inputs = await Promise.all([forNode(), forBrowser()]);
  writeNotices(inputs.flat());
  for (const entry of ["index", "internal"])
    allowRequire(`sdk-ts/dist/node/${entry}`, `sdk-ts/dist/${entry}`);
}

async function forNode() {
  const wasm = join(sdk, "wasm/keymoot_bg.wasm");
  const worker = await build({
    ...common,
    platform: "node",
    entryPoints: ["src/platform/node-worker.ts"],
    write: false,
  });
  const { dependencies } = JSON.parse(readFileSync(join(sdk, "package.json"), "utf8"));
  const main = await build({
    ...common,
    platform: "node",
    format: "esm",
    splitting: true,
    entryPoints: ["src/index.ts", "src/internal.ts"],
    outdir: "dist/node",
    external: Object.keys(dependencies),
    // ws is CommonJS, which esbuild cannot put in a user's ES module. So it is bundled here, without its
    // optional native add-ons, and given a `require` that finds Node's own modules.
    banner: { js: "const require = process.getBuiltinModule;" },
    define: { "process.env.WS_NO_BUFFER_UTIL": "true", "process.env.WS_NO_UTF_8_VALIDATE": "true" },
    minifySyntax: true,
    plugins: [
      embed({
        wasm: readFileSync(wasm, "base64"),
        "joint-wasm": readFileSync(jointWasm, "base64"),
        worker: worker.outputFiles[0]?.text,
      }),
    ],
  });
  copyFileSync(wasm, join(sdk, "dist/node/keymoot.wasm"));
  return [worker, main].flatMap(({ metafile }) => Object.keys(metafile.inputs));
}

async function forBrowser() {
  const wasm = join(sdk, "wasm/browser_bg.wasm");
  /** @type {import("esbuild").Plugin} */
  const bindings = {
    name: "browser bindings",
    setup: ({ onResolve }) =>
      onResolve({ filter: /\/wasm\/keymoot\.js$/ }, () => ({ path: join(sdk, "wasm/browser.js") })),
  };
  const outfile = join(sdk, "dist/browser/keymoot-worker.js");
  const worker = await build({
    ...common,
    entryPoints: ["src/platform/browser-worker.ts"],
    outfile,
    minify: true,
    plugins: [bindings],
  });
  const embedded = {
    wasm: gzipped(wasm),
    "joint-wasm": gzipped(jointWasm),
    worker: readFileSync(outfile, "utf8"),
  };
  const main = await build({
    ...common,
    format: "esm",
    splitting: true,
    entryPoints: ["src/index.ts"],
    outdir: "dist/browser",
    plugins: [bindings, embed(embedded)],
  });
  copyFileSync(wasm, join(sdk, "dist/browser/keymoot.wasm"));
  return [worker, main].flatMap(({ metafile }) => Object.keys(metafile.inputs));
}

/** In base64. @param {string} file */
function gzipped(file) {
  return gzipSync(readFileSync(file), { level: 9 }).toString("base64");
}

/**
 * Makes `embedded:NAME` a module whose default export is a string.
 *
 * @param {Record<string, string | undefined>} strings
 * @returns {import("esbuild").Plugin}
 */
function embed(strings) {
  return {
    name: "embed",
    setup({ onResolve, onLoad }) {
      const namespace = "embedded";
      onResolve({ filter: /^embedded:/ }, ({ path }) => ({ path: path.replace("embedded:", ""), namespace }));
      onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: strings[path], loader: "text" }));
    },
  };
}

/** The licences of the npm packages that were bundled. @param {string[]} inputs */
function writeNotices(inputs) {
  const folders = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = [...folders].sort().map((folder) => {
    const file = readdirSync(join(sdk, folder)).find((name) => /^licen[cs]e/i.test(name)) ?? "LICENSE";
    return `${folder.replace(/^.*node_modules\//, "")}\n\n${readFileSync(join(sdk, folder, file), "utf8")}`;
  });
  writeFileSync(join(sdk, "dist/THIRD-PARTY.txt"), notices.join(`\n${"-".repeat(80)}\n`));
}
