import type { Profiler } from "node:inspector";
import { Session } from "node:inspector/promises";
import { generateKeyPair, Oprf, VOPRFClient, VOPRFServer } from "@cloudflare/voprf-ts";
import { CryptoNoble } from "@cloudflare/voprf-ts/crypto-noble";
import { verifyBlsBatch } from "@keymoot/sdk";
import { ristretto255_oprf as noble } from "@noble/curves/ed25519.js";
import { BenchCluster } from "../lib/cluster.ts";
import { measure, samples, wallMs } from "../lib/measure.ts";
import { atMost, plain, type Row } from "../lib/row.ts";
import { nativePairingMs } from "../lib/unit.ts";

const INPUTS = 5000;
const PEER_INPUTS = 100;

/** CPU time for an input of 5,000, on 2-of-3, beside the verifiable OPRFs on npm. */
export function oprf(): Promise<Row[]> {
  return BenchCluster.run({ kinds: ["oprf", "bls", "elgamal"] }, async (cluster) => {
    const kms = await cluster.connect();
    const inputs = samples(INPUTS, 32);
    const np = await nativePairingMs();
    const rows: Row[] = [];
    for (const [check, target] of [
      ["umsep", 5],
      ["msep", 1],
    ] as const) {
      const evaluate = (): Promise<unknown> => kms.oprf("oprf").evaluate(inputs, { check });
      const { client, servers } = await measure(evaluate, cluster.pids);
      const shares = await shareOfChecks(evaluate);
      const checking = client * shares.all;
      const [each, server] = [client / INPUTS / np, servers / 2];
      if (check === "msep") rows.push(plain("OPRF client with MSEP, an input", each, "NP"));
      else
        rows.push(
          atMost("OPRF client, an input", each, "NP", 0.21),
          atMost("OPRF server, an input", server / INPUTS / np, "NP", 0.19),
        );
      // As in the paper: over the time of a request, in which the servers work side by side.
      const name = `${check.toUpperCase()} check over no check`;
      const percent = (100 * checking) / (client + server - checking);
      rows.push(atMost(name, percent, "%", target));
      rows.push(plain(`${name}, its group additions alone`, (percent * shares.additions) / shares.all, "%"));
      rows.push(plain(`${name}, client alone`, (100 * checking) / (client - checking), "%"));
    }

    const some = inputs.slice(0, 1024);
    const [{ publicKey }, signatures] = [await kms.key("bls"), await kms.bls("bls").sign(some)];
    const ciphertexts = await Promise.all(some.map((input) => kms.elgamal("elgamal").encrypt(input)));
    const others = {
      "BLS sign": () => kms.bls("bls").sign(some),
      "BLS verify in a batch": () => verifyBlsBatch(publicKey, some, signatures),
      "ElGamal decrypt": () => kms.elgamal("elgamal").decrypt(ciphertexts),
    };
    for (const [name, work] of Object.entries(others))
      rows.push(plain(`${name}, client`, (await measure(work, [], 3)).client / some.length / np, "NP"));
    return [...rows, ...(await peers(inputs.slice(0, PEER_INPUTS), np))];
  });
}

/** The paper's Tables 1 and 2: wall time, with a client on one thread and every server answering. */
export async function oprfTables(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const servers of [3, 5, 7, 10, 20]) {
    await BenchCluster.run({ threshold: servers, servers, kinds: ["oprf"] }, async (cluster) => {
      const cases = [
        [5000, 0],
        [5000, 100],
        ...(servers === 5
          ? [
              [10_000, 0],
              [20_000, 0],
            ]
          : []),
      ] as [number, number][];
      for (const [count, delay] of cases) {
        const key = (await cluster.connect(delay ? { cluster: await cluster.delayed(delay) } : {})).oprf(
          "oprf",
        );
        const inputs = samples(count, 32);
        for (const check of ["msep", "umsep"] as const) {
          await key.evaluate(inputs.slice(0, 1024), { check });
          const name = `OPRF ${check.toUpperCase()}, ${count} inputs, ${servers} servers, ${delay} ms delay`;
          rows.push(plain(name, await wallMs(() => key.evaluate(inputs, { check })), "ms"));
        }
      }
    });
  }
  return rows;
}

/** The product has no way to skip a check, so its cost is read from a profile of the real thing. */
async function shareOfChecks(work: () => Promise<unknown>): Promise<{ all: number; additions: number }> {
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.setSamplingInterval", { interval: 200 });
  await session.post("Profiler.start");
  for (let i = 0; i < 3; i++) await work();
  const { nodes } = (await session.post("Profiler.stop")).profile;
  session.disconnect();

  const byId = new Map(nodes.map((node) => [node.id, node]));
  /** The samples in the calls that match the last pattern, within those that match the ones before it. */
  const hits = (node: Profiler.ProfileNode | undefined, path: RegExp[]): number => {
    const rest = path[0]?.test(node?.callFrame.functionName ?? "") ? path.slice(1) : path;
    const own = rest.length === 0 ? (node?.hitCount ?? 0) : 0;
    return (node?.children ?? []).reduce((sum, id) => sum + hits(byId.get(id), rest), own);
  };
  const [root, check] = [nodes[0], /check_(element|equation)/];
  const busy = hits(root, []) - hits(root, [/^\(idle\)$/]);
  const [all, additions] = [
    hits(root, [check]),
    hits(root, [check, /EdwardsPoint as core::ops::arith::Add/]),
  ];
  if (additions === 0) throw new Error("the profile does not name the checks");
  return { all: all / busy, additions: additions / busy };
}

/** One server each, with one batched proof. */
async function peers(inputs: Uint8Array[], np: number): Promise<Row[]> {
  const row = async (name: string, work: () => unknown): Promise<Row> =>
    plain(name, (await measure(work, [], 3)).client / inputs.length / np, "NP");

  const { secretKey, publicKey } = noble.voprf.generateKeyPair();
  const blind = () => inputs.map((input) => ({ input, ...noble.voprf.blind(input) }));
  const blinded = blind();
  const answer = () =>
    noble.voprf.blindEvaluateBatch(
      secretKey,
      publicKey,
      blinded.map((item) => item.blinded),
    );
  const { evaluated, proof } = answer();
  const items = blinded.map((item, i) => ({ ...item, evaluated: evaluated[i] as Uint8Array }));

  Oprf.Crypto = CryptoNoble;
  const suite = Oprf.Suite.RISTRETTO255_SHA512;
  const keys = await generateKeyPair(suite);
  const [client, server] = [new VOPRFClient(suite, keys.publicKey), new VOPRFServer(suite, keys.privateKey)];
  const [state, request] = await client.blind(inputs);
  const evaluation = await server.blindEvaluate(request);

  return [
    await row("VOPRF client, @noble/curves", () => [
      blind(),
      noble.voprf.finalizeBatch(items, publicKey, proof),
    ]),
    await row("VOPRF server, @noble/curves", answer),
    await row("VOPRF client, voprf-ts", async () => [
      await client.blind(inputs),
      await client.finalize(state, evaluation),
    ]),
    await row("VOPRF server, voprf-ts", () => server.blindEvaluate(request)),
  ];
}
