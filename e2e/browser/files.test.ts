import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { noChromium } from "../harness/chromium.ts";
import { TestCluster } from "../harness/cluster.ts";
import { serveBytes } from "../harness/http.ts";
import { ledger } from "../harness/ledger.ts";
import { openSdkPage, PAGE_ORIGINS, type SdkPage } from "../harness/sdk-page.ts";
import { STRICT_CSP } from "../harness/site.ts";

describe.skipIf(noChromium)("a page that reads a URL of another origin", () => {
  const rows = ledger(300, { width: 200 });
  let cluster: TestCluster;
  let tab: SdkPage;

  beforeAll(async () => {
    cluster = await TestCluster.start();
    await cluster.setPolicy({ origins: PAGE_ORIGINS });
    tab = await openSdkPage({ csp: STRICT_CSP.replace("ws://", "http://127.0.0.1:* ws://") });
  });
  afterAll(() => Promise.all([tab?.close(), cluster?.stop()]));

  test.each([
    ["exposes no header", "none"],
    ["exposes Content-Range and ETag", "content-range, etag"],
  ])("needs no preflight from a server that %s", async (_, exposed) => {
    const site = await serveBytes(await cluster.admin.records("default").encrypt(rows, { grain: 50 }));
    onTestFinished(site.close);
    site.interfere = (_, response) => {
      response
        .setHeader("access-control-allow-origin", "*")
        .setHeader("access-control-expose-headers", exposed);
    };
    const read = await tab.evaluate(
      async (sdk, { url, ...login }) => {
        const key = (await sdk.connect(login)).records("default");
        return Array.fromAsync(key.decrypt(url, { range: [120, 130] }), (row) =>
          new TextDecoder().decode(row),
        );
      },
      { url: site.url, cluster: cluster.description, identity: cluster.admins[0].secret },
    );
    expect(read).toEqual(rows.slice(120, 130));
    expect([...new Set(site.requests.map(({ method }) => method))]).toEqual(["GET"]);
  });
});
