// Dishonest servers and dishonest writers, against ATSE, FTKD and DiSE.

import { Channel, wasm } from "@keymoot/sdk/internal";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { callOnce, dial, enrol, replaceLast } from "./access-helpers.ts";
import { collect, TestCluster, texts } from "./harness/cluster.ts";
import { flipped, rows } from "./harness/data.ts";
import { startDouble, tampering } from "./harness/double.ts";

const ROWS = rows(3);
/** The order of BLS12-381's base field. */
const P = 0x1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaabn;
/** An answer is a count, that many elements, and a proof. These are their lengths. */
const [COUNT, RISTRETTO, G1, G2, GT] = [4, 32, 48, 96, 576];

let cluster: TestCluster;
let secrets: Record<string, string>;
const stored = {};

beforeAll(async () => {
  cluster = await TestCluster.start({ keys: { events: "atse", tokens: "secrets" } });
  const enrolled = await enrol(cluster, "writer", "forger");
  secrets = enrolled.secrets;
  await cluster.setPolicy({
    principals: enrolled.principals,
    groups: { both: ["writer", "forger"] },
    rules: [{ group: "both", key: "*", operations: ["encrypt", "wrap", "identity-write", "identity-read"] }],
  });
  const { admin } = cluster;
  stored.file = await admin.records("events").encrypt(ROWS);
  stored.rows = await collect(admin.records("events").extractRows(stored.file));
  stored.values = await admin.secrets("tokens").wrapMany(ROWS);
});
afterAll(() => cluster?.stop());

describe("a dishonest server", () => {
  const domain = (kms) => kms.ftkd("events").domain("d");
  const USES = [
    { name: "left keys", size: G2, use: (kms) => domain(kms).leftKeys(ROWS) },
    { name: "right keys", size: G1, use: (kms) => domain(kms).rightKeys(ROWS) },
    { name: "whole keys", size: GT, use: (kms) => domain(kms).wholeKeys(ROWS.map((row) => ["x", row])) },
    { name: "a file", size: GT, use: (kms) => texts(kms.records("events").decrypt(stored.file)) },
    { name: "rows", size: GT, use: (kms) => kms.records("events").decryptRows(stored.rows) },
    { name: "secrets", size: RISTRETTO, use: (kms) => kms.secrets("tokens").unwrapMany(stored.values) },
  ];

  async function deceived(liars, change) {
    const [urls, faults] = [{}, []];
    for (const id of liars) {
      const double = await startDouble(cluster, id, tampering(change));
      onTestFinished(double.close);
      urls[id] = double.url;
    }
    const onFault = (fault) => faults.push(fault);
    return {
      faults,
      kms: await cluster.connect({ cluster: cluster.rerouted(urls), prefer: liars, onFault, threads: 0 }),
    };
  }

  async function expectCaught(use, change, reason) {
    const { kms, faults } = await deceived([2], change);
    expect(await use(kms)).toEqual(await use(cluster.admin));
    expect(faults).toEqual([{ server: 2, reason: expect.stringContaining(reason) }]);
  }

  /** The elements stay in their group, and their product stays the same. */
  const swapping = (size) => (answer) => {
    const first = answer.slice(COUNT, COUNT + size);
    answer.copyWithin(COUNT, COUNT + size, COUNT + 2 * size).set(first, COUNT + size);
  };

  test.each(USES)("is named for wrong shares of $name", ({ use, size }) =>
    expectCaught(use, swapping(size), "wrong share"),
  );

  test.each(USES)("is named for a wrong proof for $name", ({ use }) =>
    expectCaught(use, (answer) => flipped(answer, answer.length - 20), "wrong proof"),
  );

  // Minus one has order two, so a proof alone would miss it half the time.
  test.each(USES.filter(({ size }) => size === GT))("is named for leaving G_T in $name", ({ use }) => {
    const negate = (answer) => {
      const bytes = Buffer.from(answer);
      for (let at = COUNT + GT; at < COUNT + 2 * GT; at += 48) {
        const negated = P - BigInt(`0x${bytes.toString("hex", at, at + 48)}`);
        bytes.write(negated.toString(16).padStart(96, "0"), at, "hex");
      }
      return bytes;
    };
    return expectCaught(use, negate, "outside its group");
  });

  test("is named with its accomplice, if too few honest ones are left", async () => {
    const { kms } = await deceived([1, 3], swapping(G1));
    await expect(domain(kms).rightKeys(ROWS)).rejects.toMatchObject({
      code: "PEER_MISBEHAVED",
      servers: [1, 3],
    });
  });
});

describe("a dishonest client", () => {
  const refusal = (words) => ({ code: "DENIED", message: expect.stringContaining(words) });

  test.each([
    ["a group", (kms) => kms.records("events").encrypt(ROWS)],
    ["a secret", (kms) => kms.secrets("tokens").wrap("pin")],
    ["a message", (kms) => kms.ftkd("events").encryptTo("admin", ["hello"])],
  ])("cannot get the key of %s again, its own or another's", async (_, write) => {
    const kms = await cluster.connect({ identity: secrets.writer, threads: 0 });
    const send = vi.spyOn(Channel.prototype, "send");
    onTestFinished(() => send.mockRestore());
    await write(kms);
    const sent = send.mock.calls.map(([{ params }]) => params).filter((params) => params.voucher);
    expect(sent.length).toBeGreaterThanOrEqual(2);

    const replay = (who, server, params) => callOnce(cluster, secrets[who], server, "evaluate", params);
    for (const params of [...sent, { ...sent[0], voucher: undefined }])
      for (const server of [1, 2, 3])
        await expect(replay("writer", server, params)).rejects.toMatchObject(refusal("only once"));
    await expect(replay("forger", 1, sent[0])).rejects.toMatchObject(refusal("another writer's name"));
    const renamed = { ...sent[0], request: replaceLast(sent[0].request, "writer", "forger") };
    await expect(replay("forger", 1, renamed)).rejects.toMatchObject(refusal("only once"));
  });

  test("cannot ask for another's identity key", async () => {
    const connection = dial(cluster, secrets.forger, 1);
    onTestFinished(() => connection.close("done"));
    const [certificate] = (await connection.call("keys", { name: "events" })).certificates;
    const readAs = (name) => {
      const { request } = new wasm.Core(cluster.description).readAsIdentity(certificate, [1, 2], name);
      return connection.call("evaluate", { request, call: name });
    };
    expect((await readAs("forger")).length).toBeGreaterThan(G2);
    await expect(readAs("writer")).rejects.toMatchObject(refusal("read in another's name"));
  });
});
