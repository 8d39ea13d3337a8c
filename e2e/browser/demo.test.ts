// A visit to the page that `npm run demo` serves. The tests are its steps, in order.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, noChromium } from "../harness/chromium.ts";
import { noSlow } from "../harness/slow.ts";

const MAIN = fileURLToPath(new URL("../../examples/browser/dist/main.js", import.meta.url));

describe.skipIf(noChromium || noSlow)("the demo", () => {
  let demo: ChildProcess;
  let browser: Browser;
  let page: Page;
  let url: string;
  const errors = [];
  const sent = [];

  beforeAll(async () => {
    demo = spawn(process.execPath, [MAIN], { stdio: ["ignore", "pipe", "inherit"] });
    browser = await launchChromium();
    [url] = /http:\S+/.exec(String(await once(demo.stdout, "data")));
    page = await browser.newPage({ viewport: { width: 1280, height: 860 }, deviceScaleFactor: 1.5 });
    page.on("pageerror", (error) => errors.push(error));
    page.on(
      "console",
      (message) => /Security Policy|keymoot:/.test(message.text()) && errors.push(message.text()),
    );
    page.on("request", (request) => sent.push(`${request.url()} ${request.postData()}`));
  });
  afterAll(async () => {
    await browser?.close();
    if (demo.kill()) await once(demo, "exit");
  });

  const card = (name) => page.getByRole("region", { name, exact: true });
  const press = (name) => page.getByRole("button", { name }).press("Enter");
  const rows = () => page.locator("tbody tr");
  const says = (name, text) =>
    expect.poll(() => card(name).getByRole("status").textContent(), { timeout: 30_000 }).toMatch(text);
  const reads = (text) => says("Read a window", text);
  const choose = (csv) =>
    page.setInputFiles("input[type=file]", {
      name: "own.csv",
      mimeType: "text/csv",
      buffer: Buffer.from(csv),
    });

  async function moveEnd(key, times = 1) {
    await page.getByRole("slider", { name: "End of the window" }).focus();
    for (let i = 0; i < times; i++) await page.keyboard.press(key);
  }

  test("gives no grant before a sign-in, and takes no sign-in that it did not start", async () => {
    const grant = await page.request.post(`${url}api/grant`, {
      data: { sessionKey: "a".repeat(43), start: 0 },
    });
    expect(grant.status()).toBe(401);
    expect((await page.request.get(`${url}callback?code=x&state=y`)).status()).toBe(400);
  });

  test("signs in through the OIDC provider", async () => {
    await page.goto(url);
    await page.getByRole("link", { name: "Sign in" }).press("Enter");
    await press("analyst");
    expect(await page.locator(".account").textContent()).toContain("Signed in as analyst");
  });

  test("encrypts the sample, and draws the keys that were released for a window", async () => {
    await press("Use the sample");
    await reads("released 6 keys for 192 rows of 512");
    // Leaves 14, 15, 36 and 37, the four from 32, and the sixteen from 16.
    expect(await page.locator("rect.released").count()).toBe(4);
    expect(await page.locator("circle.released").count()).toBe(2);
    expect(await rows().count()).toBe(192);
    expect(await rows().first().textContent()).toContain("2026-03-02T09:30:00Z");
  });

  test("follows the keyboard and the mouse", async () => {
    await moveEnd("ArrowRight", 2);
    await reads("5 keys for 208 rows");
    const { x, y, width, height } = await page.locator(".band").boundingBox();
    await page.mouse.move(x + width / 2, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x + width / 2 + (2 * width) / 26, y + height / 2);
    await page.mouse.up();
    await expect.poll(() => rows().first().textContent(), { timeout: 30_000 }).toContain("T10:00:00Z");
  });

  test("is refused outside the grant", async () => {
    await moveEnd("End");
    await reads(/^Refused/);
    expect(await page.locator(".tree .released, tbody tr").count()).toBe(0);
    expect(await page.locator(".trail li").first().textContent()).toMatch(/decrypt.*denied.*demo:analyst/);
  });

  test("carries on with one server stopped, and calls two an outage", async () => {
    await moveEnd("ArrowLeft", 21);
    await reads("for 216 rows");
    await press("Stop server 2");
    await page.getByRole("button", { name: "Start server 2" }).waitFor();
    await press("Stop server 3");
    await reads("Too few servers");
    await press("Start server 3");
    await reads("Servers 1 and 3 released 6 keys for 216 rows");
  });

  test("looks up passwords without sending them", async () => {
    for (const [password, verdict] of [
      ["a rare one", "It is not on"],
      ["letmein", "It is on"],
    ]) {
      await page.getByRole("textbox", { name: "Password" }).fill(password);
      await page.keyboard.press("Enter");
      await says("Password lookup", verdict);
      await page.locator("[aria-label='Password lookup'][aria-busy=false]").waitFor();
    }
    expect(sent.join()).not.toContain("letmein");
    expect(await page.locator(".trail li").first().textContent()).toContain("a blinded input");
    if (process.env.KEYMOOT_SCREENSHOT) await page.screenshot({ path: process.env.KEYMOOT_SCREENSHOT });
  });

  test("shows a dropped file's markup as text", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    const dataTransfer = await page.evaluateHandle((markup) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([`<b>note</b>,at\n"${markup},\n",2031-07-04 10:00\n`], `${markup}.csv`));
      return transfer;
    }, markup);
    await card("Encrypt a file").dispatchEvent("drop", { dataTransfer });
    await reads("1 key for 1 row of 1.");
    expect(await page.locator("th, td").allTextContents()).toEqual([
      "<b>note</b>",
      "at",
      `${markup},\n`,
      "2031-07-04 10:00",
    ]);
    expect(await page.locator("img, b").count()).toBe(0);
  });

  test.each([
    ["", "needs a header row"],
    ["a,b\n1,2", "needs a column of times"],
    ["at\n2026-01-01\nsoon", "Row 2 has no time"],
    ['at,b\n2026-01-01,"open', "not valid CSV"],
  ])("explains what is wrong with %j", async (csv, why) => {
    await choose(csv);
    await says("Encrypt a file", why);
  });

  test("lets a supervisor read it all, with one key", async () => {
    await page.getByRole("link", { name: "Switch account" }).press("Enter");
    await press("supervisor");
    await press("Use the sample");
    await moveEnd("End");
    await page.getByRole("slider", { name: "Start of the window" }).press("Home");
    await reads("1 key for 512 rows");
    expect(errors).toEqual([]);
  });
});
