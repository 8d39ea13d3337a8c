// The `mac` and `key` commands, and the JWT example.

import { randomBytes } from "node:crypto";
import { fileURLToPath } from "node:url";
import { jwtVerify, SignJWT } from "jose";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { TestCluster } from "../harness/cluster.ts";
import { runNode } from "../harness/command.ts";
import { cmac, hex, hmac, kmac } from "./reference.ts";

const secret = randomBytes(32);
const run = (line, input?) => cluster.keymoot(line.split(" "), { input });
const refusal = (status, words) => ({ status, stdout: "", stderr: expect.stringContaining(words) });

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start();
  cluster.write("key.hex", `\ufeff${hex(secret).toUpperCase().match(/../g).join(":")}\r\n`);
  expect(await run("key import jwt --kind hmac --hex-file key.hex")).toMatchObject({
    status: 0,
    stdout: "imported hmac key jwt\n",
  });
});
afterEach(() => cluster.revive());
afterAll(() => cluster.stop());

test("mac tags every byte of its input, under each kind of key", async () => {
  const message = Buffer.from("\ufeffa\r\n");
  await run("key import c --kind aes --hex-file -", hex(secret));
  await run("key import k --kind kmac --hex-file key.hex --customization app");
  for (const [flags, tag] of [
    ["--key jwt", hmac(secret, message)],
    ["--key c", cmac(secret, message)],
    ["--key k --length 20", kmac(secret, message, "app", 20)],
  ])
    expect(await run(`mac ${flags}`, message)).toMatchObject({
      status: 0,
      stdout: `${hex(tag)}\n`,
      stderr: "",
    });
});

test("only a wrong tag exits with 6", async () => {
  const check = `mac --key jwt --verify ${hex(hmac(secret, "a"))}`;
  expect(await run(check, "a")).toMatchObject({ status: 0, stdout: "the tag is right\n" });
  expect(await run(check, "b")).toMatchObject({ status: 6, stdout: "the tag is wrong\n" });
  expect(await run(check, "a".repeat(4097))).toMatchObject(refusal(2, "limit of 4096"));
  expect(await run("mac --key jwt --verify sha256=00", "a")).toMatchObject(refusal(2, "hexadecimal"));
  expect(await run("mac --key default", "a")).toMatchObject(refusal(2, "needs aes, hmac or kmac"));
  await Promise.all([1, 2].map((id) => cluster.server(id).kill()));
  expect(await run(check, "a")).toMatchObject(refusal(4, "no quorum"));
});

test("an order shows an AES key's size and mode, which the key then has", async () => {
  await run("key create cards --kind aes --bits 128 --mode ctr --order order.json");
  expect((await run("order show order.json")).stdout).toContain("creates aes key cards (128-ctr)");
  await run("order apply order.json");
  expect(await run("mac --key cards", "a")).toMatchObject(refusal(2, "the key's is ctr"));
});

test("the example's token passes jose, and jose's passes the example", async () => {
  const program = fileURLToPath(new URL("../../examples/dist/jwt.js", import.meta.url));
  const env = { KEYMOOT_CLUSTER: "cluster.json", KEYMOOT_IDENTITY: "admin.identity" };
  const jwt = (args, input?) => runNode([program, ...args], { cwd: cluster.dir, env, input });
  const { stdout } = await jwt(["sign", "zoë"]);
  expect((await jwtVerify(stdout.trim(), secret, { algorithms: ["HS256"] })).payload.sub).toBe("zoë");

  const theirs = (key) =>
    new SignJWT({ sub: "bob" }).setProtectedHeader({ alg: "HS256" }).setExpirationTime("1h").sign(key);
  expect(await jwt(["verify"], await theirs(secret))).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("bob"),
  });
  expect(await jwt(["verify"], await theirs(randomBytes(32)))).toMatchObject({
    status: 1,
    stdout: "bad token\n",
  });
});
