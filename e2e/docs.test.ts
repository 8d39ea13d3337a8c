// Runs the examples in the README and the docs, as they are written, against real servers.

import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KEYS, PAGES, PRELUDE } from "./docs-pages.ts";
import { TestCluster } from "./harness/cluster.ts";
import { KEYMOOT } from "./harness/command.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];

function examplesOf(page: string) {
  const blocks = readFileSync(join(root, page), "utf8").matchAll(/^```(sh|js|ts)\n(.*?)^```$/gms);
  return Array.from(blocks, ([, language, code]) => ({ language, code }));
}

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start({ keys: KEYS });
  symlinkSync(join(root, "node_modules"), cluster.path("node_modules"));
  mkdirSync(cluster.path("bin"));
  const programs = { keymoot: `exec "${process.execPath}" "${KEYMOOT}" "$@"`, npx: 'exec "$@"' };
  for (const [name, line] of Object.entries(programs))
    chmodSync(cluster.write(`bin/${name}`, `#!/bin/sh\n${line}\n`), 0o755);
});
afterAll(() => cluster?.stop());

describe.each(pages.filter((page) => examplesOf(page).length > 0))("%s", (page) => {
  const { shell = "", script = "", fill = {}, notRun = {} } = PAGES[page] ?? {};
  const isRun = ({ code }) => !Object.keys(notRun).some((words) => code.includes(words));

  test("has each example that is excused", () => {
    const all = examplesOf(page).map(({ code }) => code);
    expect(Object.keys({ ...notRun, ...fill }).filter((words) => !all.join().includes(words))).toEqual([]);
  });

  test.runIf(examplesOf(page).some(isRun))("has examples that run", async () => {
    const cwd = cluster.path(page.replace(/\W/g, "-"));
    mkdirSync(join(cwd, ".keymoot"), { recursive: true });
    for (const name of ["cluster.json", "admin.identity"])
      symlinkSync(cluster.path(name), join(cwd, ".keymoot", name));
    const env = { ...process.env, PATH: `${cluster.path("bin")}:${process.env.PATH}` };
    const run = (command, ...args) => promisify(execFile)(command, args, { cwd, env });
    const sh = (code) => run("bash", "-euo", "pipefail", "-c", `exec </dev/null\n${code}`);

    await sh(shell);
    writeFileSync(join(cwd, "given.mjs"), `${PRELUDE}\n${script}`);
    for (const { language, code } of examplesOf(page).filter(isRun)) {
      const filled = Object.entries(fill).reduce(
        (code, [blank, value]) => code.replaceAll(blank, () => value),
        code,
      );
      if (language === "sh") await sh(filled);
      else await run(process.execPath, "--import=./given.mjs", "--input-type=module", "--eval", filled);
    }
  });
});
