// A page in headless Chromium with the SDK loaded, for tests and benchmarks.

import { createRequire } from "node:module";
import { dirname } from "node:path";
import type { JSHandle, Page } from "playwright-core";
import { complaintsOf, launchChromium } from "./chromium.ts";
import { type Site, STRICT_CSP, serveSite } from "./site.ts";

export type Sdk = typeof import("@keymoot/sdk");

/** The cluster's policy must list this among its `origins`. A development cluster's does. */
export const PAGE_ORIGINS = ["http://127.0.0.1:*"];

/** Runs in the page, so it can use nothing from the scope around it. */
export type InPage<Arg, Result> = (sdk: Sdk, arg: Arg) => Result | Promise<Result>;

export interface SdkPage {
  page: Page;
  site: Site;
  complaints: string[];
  evaluate<Arg, Result>(action: InPage<Arg, Result>, arg: Arg): Promise<Result>;
  /** Starts again with a new document, in which the SDK has loaded nothing. */
  reload(): Promise<void>;
  close(): Promise<void>;
}

export interface SdkPageOptions {
  /** By default, {@link STRICT_CSP}. */
  csp?: string;
  /** More folders to serve at the site's root. */
  folders?: string[];
  /** Isolates the page from other origins, which only measuring its memory needs. */
  isolated?: boolean;
}

const ISOLATION = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
};

/**
 * ```ts
 * const tab = await openSdkPage();
 * await tab.evaluate(async (sdk, options) => (await sdk.connect(options)).principal(), { cluster, identity });
 * await tab.close();
 * ```
 */
export async function openSdkPage({
  csp = STRICT_CSP,
  folders = [],
  isolated,
}: SdkPageOptions = {}): Promise<SdkPage> {
  const build = dirname(createRequire(import.meta.url).resolve("@keymoot/sdk/browser/index.js"));
  const browser = await launchChromium(["--enable-blink-features=ForceEagerMeasureMemory"]);
  const site = await serveSite([build, ...folders], {
    "content-security-policy": csp,
    ...(isolated && ISOLATION),
  });
  const page = await browser.newPage();
  const complaints = complaintsOf(page);
  let sdk: JSHandle<Sdk>;
  const reload = async (): Promise<void> => {
    await page.goto(`${site.url}/blank`);
    sdk = await page.evaluateHandle('import("/index.js").then((module) => ({ ...module }))');
  };
  await reload();
  return {
    page,
    site,
    complaints,
    reload,
    evaluate: <Arg, Result>(action: InPage<Arg, Result>, arg: Arg) =>
      sdk.evaluate(action as InPage<unknown, Result>, arg as unknown),
    async close() {
      await browser.close();
      site.close();
    },
  };
}
