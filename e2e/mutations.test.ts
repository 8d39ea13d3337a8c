// A server changes one value, anywhere in its replies. Both servers are needed, so the client cannot ask around it.

import { KeymootError } from "@keymoot/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestCluster, texts } from "./harness/cluster.ts";
import { startDouble } from "./harness/double.ts";
import { ACCIDENT, mutated, ROUNDS, seeded } from "./harness/mutate.ts";

let cluster: TestCluster;
let double: Awaited<ReturnType<typeof startDouble>>;
let change: (reply, method: string) => unknown;
const stored = {};

beforeAll(async () => {
  cluster = await TestCluster.start({
    servers: 2,
    keys: { default: "records", hash: "oprf", old: "secrets" },
  });
  const { admin } = cluster;
  stored.file = await admin.records("default").encrypt(["a", "b"], { time: (_, i) => i, labels: { a: "b" } });
  stored.value = await admin.secrets("old").wrap("a");
  await cluster.carryOut(await admin.admin.keys.draftRotation("old"));
  await cluster.carryOut(await admin.admin.keys.draftRetirement("old", { version: 2 }));
  double = await startDouble(
    cluster,
    1,
    ({ forward }) => forward(),
    (reply, method) => change(reply, method),
  );
});
afterAll(() => {
  double.close();
  return cluster.stop();
});

const ofServer2 = (list) => list.filter(({ server, id = server }) => id === 2);

test.each([
  ["a name", "hello", async () => (await connect()).principal()],
  ["the keys", "keys", (kms) => kms.keys()],
  ["their states", "keys", (kms) => kms.admin.keys.list()],
  ["a later description", "cluster", async () => (await (await connect()).admin.keys.list()).length],
  ["the policy", "getPolicy", (kms) => kms.admin.policy()],
  ["status", "status", async (kms) => ofServer2((await kms.admin.status()).servers).map(({ keys }) => keys)],
  ["a check of the logs", "audit", async (kms) => ofServer2((await kms.audit.verify()).logs)],
  [
    "accesses",
    "audit",
    async (kms) => (await kms.audit.query()).accesses.filter(({ servers }) => servers.includes(2)).length,
  ],
  ["records", "evaluate", (kms) => texts(kms.records("default").decrypt(stored.file))],
  ["an OPRF output", "evaluate", (kms) => kms.oprf("hash").evaluate(["a"])],
  ["a secret", "evaluate", (kms) => kms.secrets("old").unwrap(stored.value)],
])("asked for %s, a client gives the right result or a KeymootError", async (name, target, ask) => {
  change = (reply) => reply;
  const kms = await connect();
  const right = await ask(kms);
  const later = cluster.sign({ ...cluster.rerouted({ 1: double.url }), number: 2 });
  const refusal = { code: "DENIED", message: "no", allowed: [{ from: 0, to: 1 }], retryAfterMs: 1 };

  let changes = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const below = seeded(`${name} ${round}`);
    change = (reply, method) => {
      if (method !== target) return reply;
      changes++;
      // Under another id it is no reply at all, and a silent server is tested elsewhere.
      const { id, result } = reply;
      if (below(8) === 0) return { id, error: mutated(refusal, below) };
      return { id, result: mutated(method === "cluster" ? { cluster: later } : result, below) };
    };
    const outcome = await ask(kms).catch((error) => error);
    if (outcome instanceof Error) expect(outcome, `round ${round}`).toBeInstanceOf(KeymootError);
    else expect(outcome, `round ${round}`).toEqual(right);
    expect(JSON.stringify(outcome), `round ${round}`).not.toMatch(ACCIDENT);
  }
  expect(changes).toBeGreaterThanOrEqual(ROUNDS);
  change = (reply) => reply;
  expect(await ask(kms)).toEqual(right);
});

function connect() {
  return cluster.connect({ cluster: cluster.rerouted({ 1: double.url }), threads: 0, onFault() {} });
}
