// A real PostgreSQL on loopback. Tests that need it skip where `initdb` is not on the PATH.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import getPort from "get-port";
import pRetry from "p-retry";
import pg from "pg";

/** For `describe.skipIf`. Never true where KEYMOOT_REQUIRE_POSTGRES is set, so that there the test fails. */
export const noPostgres =
  spawnSync("initdb", ["--version"]).error !== undefined && !process.env.KEYMOOT_REQUIRE_POSTGRES;

export async function startPostgres() {
  const dir = mkdtempSync(join(tmpdir(), "keymoot-postgres-"));
  // PostgreSQL refuses to run as root.
  const idOf = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  if (user) chownSync(dir, user.uid, user.gid);
  const options = { ...user, cwd: dir, stdio: "ignore" } as const;
  execFileSync(
    "initdb",
    ["-D", dir, "-U", "keymoot", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"],
    options,
  );
  const port = await getPort({ host: "127.0.0.1" });
  const child = spawn("postgres", ["-D", dir, "-h", "127.0.0.1", "-p", `${port}`, "-k", ""], options);

  const urlOf = (database: string) => `postgres://keymoot@127.0.0.1:${port}/${database}`;
  const query = async (sql: string, url = urlOf("postgres")) => {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(sql).finally(() => client.end())).rows;
  };
  let databases = 0;
  const newDatabase = async () => {
    const name = `test${databases++}`;
    await query(`CREATE DATABASE ${name}`);
    return urlOf(name);
  };
  const stop = async () => {
    if (child.kill("SIGQUIT")) await once(child, "exit");
    rmSync(dir, { recursive: true, force: true });
  };
  try {
    await pRetry(() => query("SELECT 1"), { retries: 300, factor: 1, minTimeout: 100 });
  } catch (error) {
    await stop();
    throw error;
  }
  return { newDatabase, query, stop };
}
