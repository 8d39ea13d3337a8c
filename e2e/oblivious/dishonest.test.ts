// Servers that answer wrongly, and clients that ask one kind of key for another kind's operation.

import { Connection, wasm } from "@keymoot/sdk/internal";
import { bls12_381 } from "@noble/curves/bls12-381.js";
import { ristretto255 } from "@noble/curves/ed25519.js";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { TestCluster } from "../harness/cluster.ts";
import { startDouble } from "../harness/double.ts";
import { hex, numbered, text } from "./reference.ts";

const KINDS = ["records", "oprf", "bls", "elgamal"];

/** On the curve, and outside G1: (0, 2) has order 3. */
const OUTSIDE_G1 = Buffer.concat([Buffer.of(0x80)], 48);
const RISTRETTO = {
  size: 32,
  Point: ristretto255.Point,
  identity: Buffer.alloc(32),
  outside: Buffer.alloc(32, 0xff),
};
const G1 = {
  size: 48,
  Point: bls12_381.G1.Point,
  identity: Buffer.concat([Buffer.of(0xc0)], 48),
  outside: OUTSIDE_G1,
};

let cluster: TestCluster;
const opened = [];

beforeAll(async () => {
  cluster = await TestCluster.start({ keys: Object.fromEntries(KINDS.map((kind) => [kind, kind])) });
});
afterEach(() => {
  for (const thing of opened.splice(0)) thing.close();
});
afterAll(() => cluster.stop());

/**
 * A client that reaches every server through a double, so that a slow moment cannot route around the
 * cheat: server 3 answers nothing until the client has named someone. `behaviours` get `evaluate` calls.
 */
async function clientOf(behaviours) {
  const named = new Set();
  let release: (value: unknown) => void;
  const someoneIsNamed = new Promise((resolve) => {
    release = resolve;
  });
  const urls = {};
  for (const [id, behave] of Object.entries({
    3: ({ forward }) => someoneIsNamed.then(() => forward()),
    ...behaviours,
  })) {
    const double = await startDouble(cluster, Number(id), (call) =>
      call.method === "evaluate" ? behave(call) : call.forward(),
    );
    opened.push(double);
    urls[id] = double.url;
  }
  const kms = await cluster.connect({
    cluster: cluster.rerouted(urls),
    prefer: [1, 2, 3],
    onFault: ({ server }) => release(named.add(server)),
  });
  opened.push(kms);
  return { kms, named };
}

/** `change` gets the answer's elements `y` and the request's `l`, and gives the elements to send. */
function cheating({ size }, change) {
  return async ({ params, forward }) => {
    const answer = Buffer.from(await forward());
    const count = answer.readUInt32LE(0);
    const last = (bytes) =>
      Array.from({ length: count }, (_, j) =>
        bytes.subarray(bytes.length - (count - j) * size).subarray(0, size),
      );
    const elements = change(last(answer), last(params.request));
    const length = Buffer.alloc(4);
    length.writeUInt32LE(elements.length);
    return Buffer.concat([length, ...elements]);
  };
}

const CHEATS = {
  "alters an element": (y, _, { Point }) => y.with(2, Point.fromBytes(y[2]).add(Point.BASE).toBytes()),
  "alters the check element": (y, _, { Point }) => y.with(0, Point.BASE.toBytes()),
  "swaps two elements": (y) => y.with(1, y[2]).with(2, y[1]),
  "uses another key": (_, l, { Point }) =>
    l.map((element) => Point.fromBytes(element).multiply(7n).toBytes()),
  "returns the identity": (y, _, { identity }) => y.map(() => identity),
  "returns an element outside the group": (y, _, { outside }) => y.with(1, outside),
  "leaves an element out": (y) => y.slice(0, -1),
  // §3.1 of the paper: with X_1 = X_2, these two errors cancel once unblinded.
  "plays the attack on duplicate inputs": (y, l, { Point }) =>
    y
      .with(1, Point.fromBytes(y[1]).add(Point.fromBytes(l[1])).toBytes())
      .with(2, Point.fromBytes(y[2]).subtract(Point.fromBytes(l[2])).toBytes()),
};

const oprf = (check) => async (kms, values) =>
  (await kms.oprf("oprf").evaluate(values, { check })).outputs.map(hex);
const bls = async (kms, values) => (await kms.bls("bls").sign(values)).map(hex);
const elgamal = async (kms, values) => {
  const sealed = new Map();
  for (const value of new Set(values)) sealed.set(value, await kms.elgamal("elgamal").encrypt(value));
  return (await kms.elgamal("elgamal").decrypt(values.map((value) => sealed.get(value)))).map(text);
};

describe.each([
  ["OPRF under UMSEP", oprf("umsep"), RISTRETTO],
  ["OPRF under MSEP", oprf("msep"), RISTRETTO],
  ["BLS", bls, G1],
  ["ElGamal", elgamal, RISTRETTO],
])("%s", (protocol, call, group) => {
  const values = ["twice", "twice", "once"];

  test.each(Object.keys(CHEATS))("names only the server that %s, and goes on without it", async (name) => {
    const { kms, named } = await clientOf({ 2: cheating(group, (y, l) => CHEATS[name](y, l, group)) });
    expect(await call(kms, values)).toEqual(await call(cluster.admin, values));
    expect([...named]).toEqual([2]);
  });

  test("gives no result when two of three cheat, and names those two", async () => {
    const cheat = (name) => cheating(group, (y, l) => CHEATS[name](y, l, group));
    const { kms } = await clientOf({ 1: cheat("swaps two elements"), 2: cheat("uses another key") });
    await expect(call(kms, values)).rejects.toMatchObject({ code: "PEER_MISBEHAVED", servers: [1, 2] });
  });

  test("names no honest server, and shows it no element twice", async () => {
    const seen = [];
    const watch = (y, l) => {
      seen.push(...l.map(hex));
      return y;
    };
    const { kms, named } = await clientOf({ 2: cheating(group, watch) });
    expect(await call(kms, values)).toEqual(await call(kms, values));
    expect([...named]).toEqual([]);
    // MSEP merges the repeated input.
    expect(new Set(seen).size).toBe(protocol === "OPRF under MSEP" ? 6 : 8);
  });
});

describe("one wrong element among 5,000", () => {
  const values = numbered(5000);
  let expected: string[];
  beforeAll(async () => {
    expected = await oprf("umsep")(cluster.admin, values);
  });

  test.each(["umsep", "msep"])("is caught under %s", async (check) => {
    // It strikes once, in the shorter last request, and server 3 waits for that.
    let longest = 0;
    const strike = (y, l) => {
      longest = Math.max(longest, y.length);
      return y.length < longest ? CHEATS["alters an element"](y, l, RISTRETTO) : y;
    };
    const { kms, named } = await clientOf({ 2: cheating(RISTRETTO, strike) });
    expect(await oprf(check)(kms, values)).toEqual(expected);
    expect([...named]).toEqual([2]);
  });
});

describe("a key refuses another kind's operations", () => {
  const OPERATIONS = {
    records: (kms, key) => kms.records(key).encrypt(["a"]),
    oprf: (kms, key) => kms.oprf(key).evaluate(["a"]),
    bls: (kms, key) => kms.bls(key).sign(["a"]),
    elgamal: async (kms, key) => kms.elgamal(key).decrypt([await kms.elgamal("elgamal").encrypt("a")]),
  };
  /** A real request of each kind, cut after the key's fingerprint and epoch. */
  const requests = {};
  let server: Connection;
  const send = (...parts) => server.call("evaluate", { request: Buffer.concat(parts), call: "by hand" });

  beforeAll(async () => {
    let request: Buffer;
    const { kms } = await clientOf({
      2: ({ params, forward }) => {
        request = Buffer.from(params.request);
        return forward();
      },
    });
    for (const kind of KINDS) {
      await OPERATIONS[kind](kms, kind);
      const cut = request.indexOf((await kms.key(kind)).fingerprint, "hex") + 32 + 4;
      requests[kind] = { key: request.subarray(0, cut), query: request.subarray(cut) };
    }
    const { description, admins } = cluster;
    server = new Connection(
      new wasm.Core(description),
      wasm.Identity.parse(admins[0].secret),
      description.servers[0],
    );
    await server.call("hello", {});
    return () => server.close("done");
  });

  test.each(KINDS)("%s: in the SDK, and at the server for a client that skips that check", async (kind) => {
    expect((await send(requests[kind].key, requests[kind].query)).length).toBeGreaterThan(0);
    for (const other of KINDS.filter((other) => other !== kind)) {
      await expect(OPERATIONS[other](cluster.admin, kind)).rejects.toMatchObject({ code: "WRONG_KEY_KIND" });
      await expect(send(requests[kind].key, requests[other].query)).rejects.toMatchObject({
        code: "WRONG_KEY_KIND",
      });
    }
    const { accesses } = await cluster.admin.audit.query({ key: kind });
    expect(accesses.filter(({ outcome }) => outcome === "denied")).toHaveLength(3);
  });

  test.each([
    ["oprf", RISTRETTO],
    ["bls", G1],
    ["elgamal", RISTRETTO],
  ])("%s: nor does it raise the identity, or an element outside the group", async (kind, group) => {
    const { key, query } = requests[kind];
    for (const element of [group.identity, group.outside])
      await expect(send(key, query.subarray(0, -group.size), element)).rejects.toMatchObject({
        code: "INVALID_INPUT",
      });
  });
});
