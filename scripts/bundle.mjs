// Compiles the TypeScript packages into their dist folders, each only if its inputs have changed.

import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { bundleSdk } from "./bundle-sdk.mjs";
import { allowRequire } from "./commonjs.mjs";
import { npx, progress, root } from "./run.mjs";
import { whenChanged } from "./stamp.mjs";

/** @type {import("esbuild").BuildOptions} */
const common = {
  absWorkingDir: root,
  bundle: true,
  format: "esm",
  splitting: true,
  target: "es2023",
  logLevel: "warning",
};

/** @type {import("esbuild").BuildOptions} */
const forNode = { ...common, platform: "node", packages: "external" };

/**
 * @param {string} name A workspace.
 * @param {string[]} alsoFrom What it is made from, besides its own source.
 * @param {() => Promise<unknown>} compile
 */
async function workspace(name, alsoFrom, compile) {
  if (!existsSync(join(root, name, "src"))) return;
  const inputs = [
    `${name}/src`,
    `${name}/package.json`,
    "package-lock.json",
    "scripts/bundle.mjs",
    ...alsoFrom,
  ];
  await whenChanged({ stamp: `${name}/dist/.stamp`, inputs }, async () => {
    progress(`Building ${name}...`);
    rmSync(join(root, name, "dist"), { recursive: true, force: true });
    mkdirSync(join(root, name, "dist"));
    await compile();
  });
}

/** Writes a workspace's type declarations. Checking them is the linter's job. @param {string} name */
function declare(name) {
  return npx("tsc", ["-p", name, "--noCheck"]);
}

/** Every file at the top of a workspace's source is a program. @param {string} name */
function programs(name) {
  const files = readdirSync(join(root, name, "src")).filter((file) => file.endsWith(".ts"));
  return build({
    ...forNode,
    entryPoints: files.map((file) => `${name}/src/${file}`),
    outdir: `${name}/dist`,
  });
}

await workspace("sdk-ts", ["sdk-ts/wasm", "scripts/bundle-sdk.mjs"], () =>
  Promise.all([bundleSdk(), declare("sdk-ts")]),
);

await workspace("server-node", ["sdk-ts/wasm/joint-server_bg.wasm"], async () => {
  const entryPoints = {
    index: "server-node/src/index.ts",
    cli: "server-node/src/cli/main.ts",
    "crypto-worker": "server-node/src/server/crypto-worker.ts",
    "joint-worker": "server-node/src/joint/worker.ts",
    "store-worker": "server-node/src/store/worker.ts",
  };
  await Promise.all([build({ ...forNode, entryPoints, outdir: "server-node/dist" }), declare("server-node")]);
  copyFileSync(join(root, "sdk-ts/wasm/joint-server_bg.wasm"), join(root, "server-node/dist/joint.wasm"));
  allowRequire("server-node/dist/index", "server-node/dist/index");
});

await workspace("examples", [], () => programs("examples"));
await workspace("examples/browser", ["sdk-ts/dist/.stamp"], () => {
  const page = "examples/browser/src/page";
  return Promise.all([
    programs("examples/browser"),
    build({
      ...common,
      entryPoints: {
        index: `${page}/index.html`,
        main: `${page}/main.tsx`,
        style: `${page}/style.css`,
        "keymoot-worker": "@keymoot/sdk/browser/keymoot-worker.js",
      },
      loader: { ".html": "copy" },
      minify: true,
      outdir: "examples/browser/dist/page",
    }),
  ]);
});
await workspace("bench", ["server-node/src"], () => programs("bench"));
