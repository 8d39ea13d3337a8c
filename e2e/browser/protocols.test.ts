// Every client-side protocol, in a page under a strict Content Security Policy.

import type { JSHandle } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { noChromium } from "../harness/chromium.ts";
import { TestCluster } from "../harness/cluster.ts";
import { openSdkPage, PAGE_ORIGINS, type SdkPage } from "../harness/sdk-page.ts";

const ROWS = ["zero", "one", "two", "three", "four"];

const records = (scheme, kind = "records") => ({
  name: scheme,
  kind,
  input: { scheme, rows: ROWS },
  make: (kms, key, { scheme, rows }) => kms.records(key).encrypt(rows, { scheme, time: (_, i) => 1000 * i }),
  use: async (kms, key, file) => {
    const read = [];
    for await (const record of kms.records(key).decrypt(file, { from: 1000, to: 3000 }))
      read.push(new TextDecoder().decode(record));
    return read;
  },
  expected: ["one", "two"],
});

/**
 * `make` turns `input` into something, and `use` turns that into `expected`. Each runs once in the page
 * and once in Node, with the other on the opposite side, so neither may use the scope around it.
 */
const PROTOCOLS = [records("keytree"), records("hise")];

describe.skipIf(noChromium)("in a browser", () => {
  let cluster: TestCluster;
  let tab: SdkPage;
  let kms: JSHandle;

  beforeAll(async () => {
    const keys = Object.fromEntries(PROTOCOLS.map(({ kind }) => [kind, kind]));
    [cluster, tab] = await Promise.all([TestCluster.start({ keys }), openSdkPage()]);
    await cluster.setPolicy({ origins: PAGE_ORIGINS });
    const login = { cluster: cluster.description, identity: cluster.admins[0].secret };
    await tab.evaluate(
      async (sdk, login) => Object.assign(window, { kms: await sdk.connect(login) }).name,
      login,
    );
    kms = await tab.page.evaluateHandle("kms");
  });
  afterAll(() => Promise.all([tab?.close(), cluster?.stop()]));

  test.each(PROTOCOLS)("$name agrees with Node both ways", async ({ kind, input, make, use, expected }) => {
    const inNode = (step, value) => step(cluster.admin, kind, value);
    const inPage = async (step, value) =>
      kms.evaluate(
        (kms, [step, key, value]) => step(kms, key, value),
        [
          await tab.page.evaluateHandle(`({ step: ${step} })`).then((holder) => holder.getProperty("step")),
          kind,
          value,
        ],
      );

    expect(await inNode(use, await inPage(make, input))).toEqual(expected);
    expect(await inPage(use, await inNode(make, input))).toEqual(expected);
    expect(tab.page.workers()).not.toEqual([]);
    expect(tab.complaints).toEqual([]);
  });
});
