// Every operation, timed through the SDK. These functions also run inside a page, so each stands alone.

import type { ConnectOptions, DecryptOptions, Kind, Scheme } from "@keymoot/sdk";
import type { Sdk } from "../../../e2e/harness/sdk-page.ts";

export interface FileJob {
  scheme: Scheme;
  count: number;
  bytes: number;
  /** Records a second. Without it they have no times. */
  rate?: number;
  shuffled?: boolean;
}

export interface ValueJob {
  /** The key is named after it. */
  kind: Kind;
  count: number;
}

/** Wall times in milliseconds, by operation. */
export type Times = Record<string, number>;

interface Given<Job> {
  login: ConnectOptions;
  jobs: Job[];
}

export async function timeFiles(sdk: Sdk, { login, jobs }: Given<FileJob>): Promise<Times[]> {
  const kms = await sdk.connect(login);
  const all: Times[] = [];
  for (const { scheme, count, bytes, rate, shuffled } of jobs) {
    const key = kms.records(scheme === "atse" ? "atse" : "default");
    const rows: Uint8Array[] = Array(count).fill(new Uint8Array(bytes).fill(120));
    const time = rate
      ? (_: unknown, i: number) => 1.8e12 + Math.floor((1000 * (shuffled ? (i * 7919) % count : i)) / rate)
      : undefined;
    const [first, end] = [Math.floor(count / 7), Math.ceil(count * 0.47)];
    const read = async (file: Uint8Array, expected: number, options?: DecryptOptions): Promise<number> => {
      const start = performance.now();
      let seen = 0;
      for await (const _ of key.decrypt(file, options)) seen++;
      if (seen !== expected) throw new Error(`read ${seen} records of ${expected}`);
      return performance.now() - start;
    };
    await read(await key.encrypt(["warm"], { scheme }), 1);
    const start = performance.now();
    const file = await key.encrypt(rows, { scheme, time });
    const encrypt = performance.now() - start;
    all.push({
      encrypt,
      decrypt: await read(file, count),
      "decrypt a third": await read(file, end - first, { range: [first, end] }),
      ...(rate && {
        "decrypt two seconds": await read(file, 2 * rate, {
          from: new Date(1.8e12 + 3000),
          to: new Date(1.8e12 + 5000),
        }),
      }),
    });
  }
  kms.close();
  return all;
}

/** One value is timed at its fourth try, and many at their first after that. */
export async function timeValues(sdk: Sdk, { login, jobs }: Given<ValueJob>): Promise<Times[]> {
  const kms = await sdk.connect(login);
  const all: Times[] = [];
  for (const { kind, count } of jobs) {
    const values = Array.from({ length: count }, (_, i) => `value number ${i} of a benchmark`);
    const { publicKey } = await kms.key(kind);
    const times: Times = {};
    const time = async <T>(name: string, work: () => Promise<T>): Promise<T> => {
      for (let warmUps = count === 1 ? 3 : 0; warmUps > 0; warmUps--) await work();
      const start = performance.now();
      const result = await work();
      times[name] = performance.now() - start;
      return result;
    };
    if (kind === "oprf") await time("evaluate", () => kms.oprf(kind).evaluate(values));
    else if (kind === "bls") await time("sign", () => kms.bls(kind).sign(values));
    else if (kind === "atse") {
      const domain = kms.ftkd(kind).domain("bench");
      await time("derive", () => domain.wholeKeys(values.map((value) => [value, "right"])));
    } else if (kind === "secrets") {
      const wrapped = await time("wrap", () => kms.secrets(kind).wrapMany(values));
      await time("unwrap", () => kms.secrets(kind).unwrapMany(wrapped));
    } else if (kind === "elgamal") {
      const sealed = await time("wrap", () =>
        Promise.all(values.map((value) => sdk.encryptElgamal(publicKey, value))),
      );
      await time("unwrap", () => kms.elgamal(kind).decrypt(sealed));
    } else if (kind === "gladius") {
      const key = await kms.gladius(kind).publicKey();
      const sealed = await time("wrap", () => Promise.all(values.map((value) => key.encrypt(value))));
      await time("unwrap", () => kms.gladius(kind).decrypt(sealed));
    } else if (kind === "aes" || kind === "hmac" || kind === "kmac") {
      await time("mac", () => kms[kind](kind).signMany(values));
    }
    all.push(times);
  }
  kms.close();
  return all;
}
