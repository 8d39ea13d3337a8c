import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { emptyProject, install, pack, ROOT, shell, userEnv } from "../harness/packages.ts";
import { noSlow } from "../harness/slow.ts";

const manifest = (folder) => JSON.parse(readFileSync(join(ROOT, folder, "package.json"), "utf8"));

test("the root lists both packages' dependencies, since npm reads no others from a git URL", () => {
  expect(manifest(".").dependencies).toEqual({
    ...manifest("sdk-ts").dependencies,
    ...manifest("server-node").dependencies,
    "@keymoot/sdk": "file:sdk-ts",
    "@keymoot/server": "file:server-node",
  });
});

function project() {
  const dir = emptyProject();
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

const READ_FILE = `
  const text = (name) => fs.readFileSync(".keymoot/" + name, "utf8");
  connect({ cluster: text("cluster.json"), identity: text("admin.identity") }).then(async (kms) => {
    for await (const row of kms.records("default").decrypt(fs.readFileSync("rows.km"), { range: [1, 2] }))
      process.stdout.write(row);
  });`;

/** Follows docs/install.md in a project that has both packages. */
async function expectToWork(dir) {
  const dev = spawn("npx", ["--no", "keymoot", "dev"], { cwd: dir, env: userEnv, detached: true });
  const closed = once(dev, "close");
  try {
    const lines = [];
    for await (const line of createInterface(dev.stdout))
      if (lines.push(line) && line.startsWith("ready")) break;
    dev.stdout.resume();
    expect(lines.at(-1)).toMatch(/^ready/);

    writeFileSync(join(dir, "rows.txt"), "one\ntwo\n");
    await shell(dir, ["npx", "--no", "keymoot", "encrypt", "rows.txt", "-o", "rows.km"]);
    expect(await shell(dir, ["npx", "--no", "keymoot", "decrypt", "rows.km"])).toBe("one\ntwo\n");

    const programs = {
      "read.mjs":
        'import fs from "node:fs"; import { connect } from "@keymoot/sdk"; import "@keymoot/server";',
      "read.cjs":
        'const fs = require("node:fs"), { connect } = require("@keymoot/sdk"); require("@keymoot/server");',
    };
    for (const [name, imports] of Object.entries(programs)) {
      writeFileSync(join(dir, name), imports + READ_FILE);
      expect(await shell(dir, ["node", name])).toBe("two\n");
    }
  } finally {
    if (dev.exitCode === null) process.kill(-dev.pid, "SIGINT");
    await closed;
  }
}

describe.skipIf(noSlow)("the tarballs", { timeout: 300_000 }, () => {
  let store: string;
  let tarballs: { sdk: string; server: string };

  beforeAll(async () => {
    store = emptyProject();
    tarballs = await pack(store);
  });
  afterAll(() => rmSync(store, { recursive: true }));

  test.each(["sdk", "server"])("pass publint and are-the-types-wrong: %s", async (name) => {
    expect(
      await shell(ROOT, ["npx", "--no", "--", "publint", "run", "--strict", tarballs[name]]),
    ).not.toMatch(/Errors|Warnings/);
    expect(await shell(ROOT, ["npx", "--no", "--", "attw", tarballs[name]])).toContain("No problems found");
  });

  test("give the command and the SDK, with no install script", async () => {
    const dir = project();
    await install(dir, ["--ignore-scripts", tarballs.sdk, tarballs.server]);
    await expectToWork(dir);
  });

  test("give the SDK alone with its types, and with nothing that only the server needs", async () => {
    const dir = project();
    await install(dir, [tarballs.sdk]);
    const own = { "@keymoot/sdk": true, ...manifest("sdk-ts").dependencies };
    const servers = Object.keys(manifest("server-node").dependencies).filter((name) => !own[name]);
    expect(servers).toContain("fastify");
    expect(servers.filter((name) => existsSync(join(dir, "node_modules", name)))).toEqual([]);

    const program = `import { connect } from "@keymoot/sdk";
      export const size = async () => (await (await connect({ cluster: "" })).records("k").encrypt(["a"])).length;
      // @ts-expect-error
      connect({});`;
    for (const name of ["a.mts", "a.cts"]) writeFileSync(join(dir, name), program);
    const options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "esnext"];
    expect(await shell(dir, [join(ROOT, "node_modules/.bin/tsc"), ...options, "a.mts", "a.cts"])).toBe("");
  });
});

test.skipIf(noSlow)("a git URL gives the command and the SDK", { timeout: 900_000 }, async () => {
  const [repository, dir] = [project(), project()];
  // A repository of the working tree, so that changes count before they are committed.
  const git = ["git", `--git-dir=${repository}/.git`, `--work-tree=${ROOT}`];
  await shell(repository, ["git", "init"]);
  await shell(ROOT, [...git, "add", "--all"]);
  await shell(ROOT, [
    ...git,
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "commit",
    "-m",
    "Test",
  ]);
  await install(dir, [`git+file://${repository}`]);
  await expectToWork(dir);
});
