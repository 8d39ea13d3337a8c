// emp-wasm, the WASM build of the code of Wang, Ranellucci and Katz, on our AES-128 circuit.

import { execFileSync } from "node:child_process";
import { BufferQueue, secureMPC } from "emp-wasm";
import { measure } from "./measure.ts";

type Channel = "a" | "b";

/** The CPU time of both parties for one block, in milliseconds. They talk through memory, unencrypted. */
export async function empAesMs(): Promise<number> {
  const example = ["run", "--quiet", "-p", "keymoot-circuits", "--example", "bristol"];
  const printed = execFileSync("cargo", example, { encoding: "utf8", maxBuffer: 1 << 24 });
  const [inputs = "", expected, ...gates] = printed.split("\n");
  const parts = [inputs.slice(0, -128), inputs.slice(-128)].map((bits) => Uint8Array.from(bits, Number));
  const setting = {
    size: 2,
    circuit: gates.join("\n"),
    inputBitsPerParty: parts.map(({ length }) => length),
  };

  const block = async (): Promise<void> => {
    const inboxes = parts.map(() => ({ a: new BufferQueue(), b: new BufferQueue() }));
    const inbox = (party: number) => inboxes[party] as (typeof inboxes)[number];
    const io = (party: number) => ({
      send: (to: number, channel: Channel, data: Uint8Array) => inbox(to)[channel].push(data),
      recv: (_: number, channel: Channel, least: number, most: number) =>
        inbox(party)[channel].pop(least, most),
    });
    const outputs = parts.map((inputBits, party) =>
      secureMPC({ ...setting, party, inputBits, io: io(party) }),
    );
    if ((await Promise.all(outputs)).some((output) => output.join("") !== expected))
      throw new Error("emp-wasm gave a wrong output");
  };
  return (await measure(block, [], 3)).client;
}
