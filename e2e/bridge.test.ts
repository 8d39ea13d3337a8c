// How the core reads JavaScript's values.

import { wasm } from "@keymoot/sdk/internal";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestCluster } from "./harness/cluster.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start({ servers: 2, keys: {} });
});
afterAll(() => cluster.stop());

const SECRET = "keymoot-secret-1-in-the-wrong-place";

test.each([
  [{ threshold: SECRET }, "`threshold` should be u8"],
  [{ threshold: 2.5 }, "`threshold` should be u8"],
  [{ threshold: 258 }, "`threshold` should be u8"],
  [{ number: -1 }, "`number` should be u32"],
  [{ id: 7 }, "`id` should be a string"],
  [{ id: undefined }, "missing field `id`"],
  [{ servers: SECRET }, "`servers` should be a list"],
  [{ servers: [null] }, "`servers` should be an object"],
  [{ administrators: { threshold: 1, members: [{ name: true }] } }, "`name` should be a string"],
])("a description with %o is refused by the field's name, and not its value", (change, problem) => {
  expect(() => new wasm.Core({ ...cluster.description, ...change })).toThrow(
    expect.objectContaining({ code: "INVALID_INPUT", message: `the cluster description: ${problem}` }),
  );
});

test("a variant is an object with one field, or a Map, and no other collection passes for one", () => {
  const core = new wasm.Core(cluster.description);
  const action = { setPolicy: { number: 1, text: "" } };
  for (const good of [action, new Map(Object.entries(action))])
    expect(core.draftOrder(good).action).toEqual(action);
  for (const bad of [null, 1, {}, { ...action, createKey: {} }, Object.assign(new Set(), action)])
    expect(() => core.draftOrder(bad)).toThrow("it should be a name, or an object with one field");
});
