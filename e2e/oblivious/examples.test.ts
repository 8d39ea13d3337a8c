import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { generateIdentity } from "@keymoot/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TestCluster } from "../harness/cluster.ts";
import { runNode } from "../harness/command.ts";
import { numbered } from "./reference.ts";

let cluster: TestCluster;

/** Runs an example. No argument holds a space. */
function run(line, input = "", identity = "admin.identity") {
  const [name, ...args] = line.split(" ");
  const program = fileURLToPath(new URL(`../../examples/dist/${name}.js`, import.meta.url));
  const env = { KEYMOOT_CLUSTER: "cluster.json", KEYMOOT_IDENTITY: identity };
  return runNode([program, ...args], { cwd: cluster.dir, env, input });
}

const noAnswer = (words) => ({ status: 2, stdout: "", stderr: expect.stringContaining(words) });

beforeAll(async () => {
  cluster = await TestCluster.start({ keys: { breaches: "oprf", passwords: "oprf" } });
  const { secret, publicPart } = await generateIdentity();
  cluster.write("spent.identity", secret);
  await cluster.setPolicy({
    principals: { spent: publicPart },
    rules: [{ principal: "spent", key: "*", operations: ["oprf"], quota: { elements: 1, per: "1h" } }],
  });
});
afterAll(() => cluster.stop());

describe("private screening", () => {
  const entries = numbered(600);
  const latin1 = Buffer.from("caf\xe9", "latin1");

  beforeAll(async () => {
    cluster.write(
      "entries.txt",
      Buffer.concat([Buffer.from(`\ufeff${entries.join("\r\n")}\r\n\r\nvalue 7\r\n`), latin1]),
    );
    const { stdout } = await run("screening-build --key breaches entries.txt list");
    expect(stdout).toBe("wrote list: 601 distinct entries\n");
  });

  test("finds every entry of a list that shows none, and nothing else", async () => {
    expect(readFileSync(cluster.path("list"), "latin1")).not.toContain("value");
    const all = await run(
      "screening-check list",
      Buffer.concat([Buffer.from(`fresh\n${entries.join("\n")}\n`), latin1]),
    );
    expect(all).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^line 2 is listed\n.*601 of 602 listed\n$/s),
    });
    expect(await run("screening-check list", "Value 1\n")).toMatchObject({
      status: 0,
      stdout: "0 of 1 listed\n",
    });
  });

  test("builds a list from SHA-1 hashes, and from no other lines", async () => {
    cluster.write("hashes.txt", `${createHash("sha1").update("hunter2").digest("hex").toUpperCase()}:17\r\n`);
    await run("screening-build --key breaches --sha1 hashes.txt hashed");
    expect((await run("screening-check hashed", "a\nhunter2\n")).stdout).toBe(
      "line 2 is listed\n1 of 2 listed\n",
    );
    expect(await run("screening-build --key breaches --sha1 entries.txt none")).toMatchObject(
      noAnswer("line 1"),
    );
    expect(await run("screening-build --key breaches absent.txt none")).toMatchObject(noAnswer("absent.txt"));
    expect(existsSync(cluster.path("none"))).toBe(false);
  });

  test("does not write a list over its entries", async () => {
    expect(await run("screening-build --key breaches entries.txt ./entries.txt")).toMatchObject(
      noAnswer("would replace"),
    );
  });

  test("clears nothing with a cut list, another key or no quota", async () => {
    const list = readFileSync(cluster.path("list"), "latin1");
    cluster.write("cut", Buffer.from(list.slice(0, -8), "latin1"));
    cluster.write("foreign", Buffer.from(list.replace("breaches", "passwords"), "latin1"));
    expect(await run("screening-check cut", "a")).toMatchObject(noAnswer("not a whole"));
    expect(await run("screening-check foreign", "a")).toMatchObject(noAnswer("another key"));
    expect(await run("screening-check list", "a", "spent.identity")).toMatchObject(noAnswer("quota"));
  });
});

describe("password hardening", () => {
  const password = "cr\u00e8me br\u00fbl\u00e9e";
  const enrol = async () => JSON.parse((await run("password-hardening enrol alice", `${password}\n`)).stdout);
  let row: { keyVersion: number; verifier: string };

  beforeAll(async () => {
    row = await enrol();
    cluster.write("alice.json", JSON.stringify(row));
  });

  test("stores the key version, and another verifier each time", async () => {
    expect(row.keyVersion).toBe(1);
    expect((await enrol()).verifier).not.toBe(row.verifier);
  });

  test.each([
    ["the password, with its accents composed otherwise", "alice", password.normalize("NFD"), 0],
    ["another password", "alice", "creme brulee", 1],
    ["the row moved to another user", "bob", password, 1],
  ])("judges %s", async (_, user, attempt, status) => {
    expect((await run(`password-hardening verify ${user} alice.json`, attempt)).status).toBe(status);
  });

  test("takes no spent quota, lost key version or outage for a wrong password", async () => {
    const verify = (file, identity) => run(`password-hardening verify alice ${file}`, password, identity);
    expect(await verify("alice.json", "spent.identity")).toMatchObject(noAnswer("quota"));
    cluster.write("later.json", JSON.stringify({ ...row, keyVersion: 2 }));
    expect(await verify("later.json")).toMatchObject(noAnswer("version 2"));
    await Promise.all([cluster.server(1).kill(), cluster.server(2).kill()]);
    expect(await verify("alice.json")).toMatchObject(noAnswer("no quorum"));
  });
});
