// `keymoot dev`, and the quick start that stands on it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startDevCluster } from "@keymoot/server";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { KEYMOOT, keymoot, runNode } from "./harness/command.ts";

const cwd = mkdtempSync(join(tmpdir(), "keymoot-test-"));
afterAll(() => rmSync(cwd, { recursive: true, force: true }));

const env = { KEYMOOT_CLUSTER: "", KEYMOOT_IDENTITY: "" };
const run = (line, input?) => keymoot(line.split(" "), { cwd, env, input });
const eventually = (check) => expect.poll(check, { timeout: 30_000 });

async function startDev(...args) {
  const child = spawn(process.execPath, [KEYMOOT, "dev", ...args], { cwd });
  const dev = { child, output: "", exit: once(child, "close"), servers: [] };
  onTestFinished(async () => {
    child.kill();
    await dev.exit;
  });
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => {
      dev.output += chunk;
    });
  await eventually(() => dev.output).toMatch(/^ready/m);
  for (const [, url, pid] of dev.output.matchAll(/^server \d+ +(\S+) +pid (\d+)/gm)) {
    dev.servers.push({ port: Number(new URL(url).port), pid: Number(pid) });
  }
  return dev;
}

function isServing({ port }) {
  return fetch(`http://127.0.0.1:${port}/health`).then(
    ({ ok }) => ok,
    () => false,
  );
}
const serving = (dev) => Promise.all(dev.servers.map(isServing));

test("it runs a process for each server, alone in its folder, and has the same key when started again", async () => {
  const first = await startDev();
  expect(new Set([first.child, ...first.servers].map(({ pid }) => pid)).size).toBe(4);
  expect(statSync(join(cwd, ".keymoot/admin.identity")).mode & 0o077).toBe(0);
  expect(readFileSync(join(cwd, ".keymoot/.gitignore"), "utf8")).toBe("*\n");
  const file = (await run("encrypt", "kept\n")).bytes;

  // Hung servers cannot say that the ports are theirs.
  for (const { pid } of first.servers) process.kill(pid, "SIGSTOP");
  const rival = await run("dev");
  for (const { pid } of first.servers) process.kill(pid, "SIGCONT");
  expect(rival).toMatchObject({ status: 1, stderr: expect.stringContaining("running already") });

  first.child.kill("SIGINT");
  expect(await first.exit).toEqual([0, null]);
  expect(await serving(first)).toEqual([false, false, false]);
  expect(await run("dev --servers 5")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("holds a 2-of-3"),
  });

  const squatter = createServer((socket) => socket.destroy()).listen(first.servers[0].port, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  const second = await startDev();
  expect(second.servers.map(({ port }, i) => port === first.servers[i].port)).toEqual([false, true, true]);
  expect(await run("decrypt", file)).toMatchObject({ status: 0, stdout: "kept\n" });

  second.child.kill("SIGKILL");
  await eventually(() => serving(second)).toEqual([false, false, false]);
});

test("it reports a server that stops and fails when none is left, and no server outlives its parent", async () => {
  const dev = await startDev("--dir", "pair", "--servers", "2");
  expect(dev.output).toMatch(/^ready: 2-of-2/m);
  process.kill(dev.servers[0].pid);
  await eventually(() => dev.output).toContain("server 1 has stopped");
  process.kill(dev.servers[1].pid);
  expect(await dev.exit).toEqual([1, null]);

  // This parent goes while the server is still loading.
  const args =
    "server start --cluster pair/cluster.json --identity pair/secrets/server-1.identity --dir pair/servers/1";
  const child = spawn(process.execPath, [KEYMOOT, ...args.split(" ")], {
    cwd,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.disconnect();
  await eventually(() => child.exitCode).toBe(0);
});

test.each(["--threshold 1", "--threshold 4"])("%s of 3 is refused", async (option) => {
  expect((await run(`dev --dir refused ${option}`)).status).toBe(2);
  expect(existsSync(join(cwd, "refused/cluster.json"))).toBe(false);
});

test("a start that fails leaves the folder free for the same process", async () => {
  for (let tries = 0; tries < 2; tries++) {
    await expect(startDevCluster({ dir: join(cwd, "again"), threshold: 1 })).rejects.toMatchObject({
      code: "INVALID_INPUT",
    });
  }
});

test("the example of `npm start` reads its hour", async () => {
  const { status, stdout, stderr } = await runNode([
    fileURLToPath(new URL("../examples/dist/quickstart.js", import.meta.url)),
  ]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout.match(/"at":"[^:]*/g)).toEqual(Array(6).fill('"at":"2026-03-01T14'));
});
