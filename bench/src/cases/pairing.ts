import { bls12_381 as noble } from "@noble/curves/bls12-381.js";
import mcl from "mcl-wasm";
import { measure } from "../lib/measure.ts";
import { atMost, plain, type Row } from "../lib/row.ts";
import { nativePairingMs, Probe } from "../lib/unit.ts";

export async function pairing(): Promise<Row[]> {
  const np = await nativePairingMs();
  const ours = (await Probe.wasm()).time("pairing") / 1000;
  const each = async (times: number, pair: () => unknown): Promise<number> =>
    (await measure(() => Array.from({ length: times }, pair))).wall / times / np;

  await mcl.init(mcl.BLS12_381);
  const [p, q] = [mcl.hashAndMapToG1("p"), mcl.hashAndMapToG2("q")];
  return [
    plain("native pairing, the unit NP", np, "ms"),
    atMost("pairing in WASM", ours / np, "NP", 2.9),
    plain("pairing, mcl-wasm", await each(50, () => mcl.pairing(p, q)), "NP"),
    plain(
      "pairing, @noble/curves",
      await each(10, () => noble.pairing(noble.G1.Point.BASE, noble.G2.Point.BASE)),
      "NP",
    ),
  ];
}
