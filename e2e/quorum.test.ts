// Servers that are down, hung or dishonest.

import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { deadlineFor } from "../sdk-ts/src/net/protocol.ts";
import { TestCluster, texts } from "./harness/cluster.ts";
import { failureOf, flipped, rows } from "./harness/data.ts";
import { startDouble, tampering } from "./harness/double.ts";

const ROWS = rows(5);

function subsets(ids, size) {
  if (size === 0) return [[]];
  return ids.flatMap((id, i) => subsets(ids.slice(i + 1), size - 1).map((rest) => [id, ...rest]));
}

async function roundTrip(kms) {
  const key = kms.records("default");
  return texts(key.decrypt(await key.encrypt(ROWS)));
}

describe.each([
  [2, 3],
  [3, 5],
])("a %i-of-%i cluster", (threshold, servers) => {
  const ids = Array.from({ length: servers }, (_, i) => i + 1);
  let cluster: TestCluster;
  let files: Uint8Array[];
  beforeAll(async () => {
    cluster = await TestCluster.start({ servers, threshold });
    files = await Promise.all(
      ["keytree", "hise"].map((scheme) => cluster.admin.records("default").encrypt(ROWS, { scheme })),
    );
  });
  afterEach(() => cluster.revive());
  afterAll(() => cluster.stop());

  const read = (kms, options?) => texts(kms.records("default").decrypt(files[0], options));

  /** Puts a double in front of each of `liars`, whom the client asks first. */
  async function deceived(liars, behaviour) {
    const urls = {};
    for (const id of liars) {
      const double = await startDouble(cluster, id, behaviour);
      onTestFinished(double.close);
      urls[id] = double.url;
    }
    const [description, named] = [cluster.rerouted(urls), []];
    const kms = await cluster.connect({
      cluster: description,
      prefer: liars,
      onFault: ({ server }) => named.push(server),
    });
    return { kms, named, description };
  }

  test.each(subsets(ids, threshold).map((up) => [up]))("servers %j alone decrypt and encrypt", async (up) => {
    for (const id of ids) if (!up.includes(id)) cluster.server(id).hang();
    const kms = await cluster.connect({ prefer: up });
    for (const file of files) expect(await texts(kms.records("default").decrypt(file))).toEqual(ROWS);
    expect(await roundTrip(kms)).toEqual(ROWS);
  });

  test("t-1 cheaters are all named, and the records are right", async () => {
    const liars = ids.slice(0, threshold - 1);
    const { kms, named } = await deceived(
      liars,
      tampering((answer) => flipped(answer, answer.length - 20)),
    );
    expect(await read(kms)).toEqual(ROWS);
    expect(named.sort()).toEqual(liars);
  });

  test("dead servers are passed over, until too few are left and the error names the missing", async () => {
    const missing = ids.slice(threshold - 1);
    const kms = await cluster.connect({ prefer: missing });
    for (const id of missing.slice(1)) await cluster.server(id).kill();
    expect(await roundTrip(kms)).toEqual(ROWS);

    await cluster.server(missing[0]).kill();
    for (const call of [
      () => read(kms),
      () => roundTrip(kms),
      () => kms.key("absent"),
      () => cluster.connect(),
    ]) {
      const error = await failureOf(call());
      expect(error).toMatchObject({ code: "NO_QUORUM", servers: missing });
      // It is prompt: it waited out no deadline.
      expect(error.message).not.toMatch(/within/);
    }
    const run = await cluster.keymoot(["decrypt"], { input: files[0] });
    expect(run).toMatchObject({ status: 4, stdout: "" });
    expect(run.stderr).toMatch(new RegExp(`no quorum.*${missing.map((id) => `server ${id}:`).join(".*")}`));

    await cluster.revive();
    expect(await roundTrip(kms)).toEqual(ROWS);
  });

  if (servers > 3) return;

  test("a client carries on after every server has restarted", async () => {
    const kms = await cluster.connect();
    expect(await read(kms)).toEqual(ROWS);
    await Promise.all(cluster.servers.map((server) => server.kill()));
    await cluster.revive();
    expect(await read(kms)).toEqual(ROWS);
  });

  // sdk-ts/test/quorum.test.ts has the delay, on a fake clock.
  test("a server that hangs, mid-session or before, is passed over without waiting out a deadline", async () => {
    const early = await cluster.connect({ prefer: [1, 2] });
    expect(await read(early)).toEqual(ROWS);
    cluster.server(1).hang();
    for (const kms of [early, await cluster.connect({ prefer: [1, 2] })])
      expect(await read(kms, { signal: AbortSignal.timeout(deadlineFor(0)) })).toEqual(ROWS);
  });

  test("a signal ends a call that waits on hung servers", async () => {
    const kms = await cluster.connect();
    for (const id of [1, 2]) cluster.server(id).hang();
    await expect(read(kms, { signal: AbortSignal.timeout(100) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
  });

  test.each([
    ["a changed share", tampering((answer) => flipped(answer, 30))],
    ["a changed proof", tampering((answer) => flipped(answer, answer.length - 20))],
    ["half an answer", tampering((answer) => answer.slice(0, answer.length / 2))],
    ["text for bytes", async ({ method, forward }) => (method === "evaluate" ? "text" : forward())],
  ])("a server that sends %s is named, once, in reading and in writing", async (_, behaviour) => {
    for (const use of [read, roundTrip]) {
      const { kms, named } = await deceived([2], behaviour);
      expect(await use(kms)).toEqual(ROWS);
      expect(named).toEqual([2]);
    }
  });

  test("a server that repeats its good answer to another request is named", async () => {
    const answers = [];
    const { kms, named } = await deceived(
      [1],
      tampering((answer) => {
        answers.push(answer);
        return answers[0];
      }),
    );
    expect(await read(kms, { range: [0, 1] })).toEqual(["record 0"]);
    expect(named).toEqual([]);
    expect(await read(kms, { range: [1, 2] })).toEqual(["record 1"]);
    expect(named).toEqual([1]);
  });

  test("a server that forges a key's certificate is named, and not believed", async () => {
    const { kms, named } = await deceived([1], async ({ method, forward }) => {
      const result = await forward();
      if (method !== "keys") return result;
      return {
        ...result,
        certificates: result.certificates.map((bytes) => flipped(bytes, bytes.length - 9)),
      };
    });
    cluster.server(2).hang();
    const key = kms.key("default");
    await expect.poll(() => named, { timeout: 10_000 }).toEqual([1]);
    await cluster.revive();
    expect(await key).toEqual(await cluster.admin.key("default"));
    expect((await kms.admin.status()).servers[0].error.code).toBe("PEER_MISBEHAVED");
  });

  test("the command warns of a cheater, and still gives the right records", async () => {
    const { description } = await deceived(
      [3],
      tampering((answer) => flipped(answer, 30)),
    );
    const args = ["decrypt", "--cluster", cluster.write("deceived.json", JSON.stringify(description))];
    // The command starts at a random server, so it may never ask the cheater. With one hung, it has to.
    cluster.server(1).hang();
    const run = await cluster.keymoot(args, { input: files[0], onStderr: () => cluster.revive() });
    expect(run).toMatchObject({
      status: 0,
      stdout: ROWS.join(""),
      stderr: expect.stringMatching(/warning: server 3 sent/),
    });
  });

  test("too many cheaters give an error that names them, and no records", async () => {
    const { kms } = await deceived(
      [1, 3],
      tampering((answer) => flipped(answer, 30)),
    );
    await expect(read(kms)).rejects.toMatchObject({ code: "PEER_MISBEHAVED", servers: [1, 3] });
  });

  test("one server's false denial is outvoted, and in an outage is not passed on as a denial", async () => {
    const { kms } = await deceived([1], async ({ method, forward }) => {
      if (method === "evaluate") throw { code: "DENIED", message: "no" };
      return forward();
    });
    expect(await read(kms)).toEqual(ROWS);
    await cluster.server(2).kill();
    await expect(read(kms)).rejects.toMatchObject({ code: "NO_QUORUM", servers: [1, 2] });
  });

  test("a server cannot stand in for another", async () => {
    const swapped = cluster.rerouted({ 1: cluster.server(2).url, 2: cluster.server(1).url });
    await expect(cluster.connect({ cluster: swapped })).rejects.toMatchObject({
      code: "NO_QUORUM",
      servers: [1, 2],
    });
  });
});
