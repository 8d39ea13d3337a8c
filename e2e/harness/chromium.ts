import { type Browser, chromium, type Page } from "playwright-core";
import which from "which";

const executablePath =
  process.env.KEYMOOT_CHROMIUM ||
  ["chromium", "chromium-browser", "google-chrome"]
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean);

export const HOW_TO_GET_CHROMIUM =
  "Chromium was not found. Install it (`sudo apt install chromium`, or https://www.chromium.org), or set " +
  "KEYMOOT_CHROMIUM to the path of Chromium or Chrome.";

/** For `describe.skipIf`. Never true where KEYMOOT_REQUIRE_CHROMIUM is set, so that there the tests fail. */
export const noChromium = !executablePath && !process.env.KEYMOOT_REQUIRE_CHROMIUM;

export function launchChromium(args: string[] = []): Promise<Browser> {
  if (!executablePath) throw new Error(HOW_TO_GET_CHROMIUM);
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...args] });
}

/** A list that grows by each uncaught error of a page, and each error or warning on its console. */
export function complaintsOf(page: Page): string[] {
  const complaints: string[] = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => {
    if (["error", "warning"].includes(message.type())) complaints.push(message.text());
  });
  return complaints;
}
