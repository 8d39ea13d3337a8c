// A client repeats its calls to a server, each with one value changed.

import { Connection, wasm } from "@keymoot/sdk/internal";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestCluster, texts } from "./harness/cluster.ts";
import { startDouble } from "./harness/double.ts";
import { ACCIDENT, mutated, ROUNDS, seeded } from "./harness/mutate.ts";

let cluster: TestCluster;
let connection: Connection;
const recorded = [];

beforeAll(async () => {
  cluster = await TestCluster.start({ servers: 2, keys: { default: "records" } });
  const double = await startDouble(cluster, 1, ({ method, params, forward }) => {
    recorded.push({ method, params: structuredClone(params) });
    return forward();
  });
  const kms = await cluster.connect({ cluster: cluster.rerouted({ 1: double.url }), threads: 0 });
  const { admin } = kms;
  const carryOut = (order) => admin.apply(admin.sign(order));
  const { certificates } = await connect().call("keys", {});
  await admin.createKey("hash", "oprf");
  await kms.oprf("hash").evaluate(["a"]);
  await texts(kms.records("default").decrypt(await kms.records("default").encrypt(["a"])));
  await carryOut(await admin.keys.draftRefresh("hash"));
  await carryOut(await admin.keys.draftRetirement("hash", { version: 1 }));
  const { text, number } = await admin.policy();
  await carryOut(admin.draftPolicy(`${text}\n`, number));
  await kms.audit.query({ principal: "admin", key: "hash", from: 0, to: 8e12 });
  recorded.push(
    { method: "setCluster", params: { cluster: cluster.description, trial: false } },
    { method: "attachment", params: { certificate: certificates[0], offset: 0 } },
  );
  double.close();
  connection = connect();
});
afterAll(() => cluster.stop());

function connect() {
  const [core, identity] = [
    new wasm.Core(cluster.description),
    wasm.Identity.parse(cluster.admins[0].secret),
  ];
  return new Connection(core, identity, cluster.description.servers[0]);
}

async function state() {
  const [{ policy, description }, keys] = [
    await connection.call("status", {}),
    await connection.call("keys", {}),
  ];
  return { policy, description, keys };
}

test.each([
  "keys",
  "evaluate",
  "certify",
  "createKey",
  "refreshKey",
  "setKeyState",
  "setPolicy",
  "setCluster",
  "attachment",
  "audit",
])("a changed call to %s is answered or refused, and changes nothing", async (method) => {
  const [before, calls] = [await state(), recorded.filter((call) => call.method === method)];
  let refusals = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const params = mutated(calls[round % calls.length].params, seeded(`${method} ${round}`)) ?? null;
    await connection.call(method, params).catch(({ code, message }) => {
      refusals++;
      expect(`${code}: ${message}`, `round ${round}`).not.toMatch(ACCIDENT);
      expect(connection.isClosed, `round ${round}`).toBe(false);
    });
  }
  expect(refusals).toBeGreaterThan(0);
  expect(await state()).toEqual(before);
});
