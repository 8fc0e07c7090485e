// Chromium, and a tab in which any script error, policy violation or outside request fails the test.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { Instance } from "./instance.js";

export function launch() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** One instance and one browser for the tests of a file. */
export function site(prepare, seed) {
  const self = {
    /** A new tab at `place`, signed in with `role` unless that is null. */
    async open(test, role, place = "", options = {}) {
      const context = await self.browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
      const [page, faults] = [await context.newPage(), []];
      page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 20_000));
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on(
        "console",
        (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
      );
      page.on("request", (request) => {
        const url = request.url();
        const isOurs = [self.onus.url, self.onus.issuer].includes(new URL(url).origin);
        if (!isOurs || /onus_|eyJ/.test(url)) faults.push(url);
      });
      test.after(async () => {
        await context.close();
        assert.deepEqual(faults, []);
      });
      await page.goto(`${self.onus.url}/#/${place}`);
      if (role) await signIn(page, self.onus.tokens[role]);
      return page;
    },
  };
  before(async () => {
    self.onus = await Instance.start(prepare);
    self.browser = await launch();
    await seed?.(self.onus);
  });
  after(() => Promise.all([self.browser?.close(), self.onus?.stop()]));
  return self;
}

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.locator(".shell main:not([aria-busy]) h1").waitFor();
}

/** Makes a key in this browser, and enrols it. Gives its public half. */
export async function enrol(page) {
  await press(page, "Make a key");
  const key = await region(page, "Your key").locator("pre").textContent();
  await press(page, "Enrol this key");
  await page.getByText(/^(Enrolled for|Your opinion)/).waitFor();
  return key;
}

/** Goes to a page of the console, and waits until it is drawn. */
export async function visit(page, place) {
  const title = await page.locator("h1").elementHandle();
  await page.evaluate((hash) => (location.hash = hash), `#/${place}`);
  await page.waitForFunction((old) => !old.isConnected, title);
}

/** Waits until `scope` shows `text`. */
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

export const region = (page, name) => page.getByRole("region", { name, exact: true });

/** The text of each cell in each row. */
export async function rows(scope) {
  await scope.locator("tbody tr").first().waitFor();
  return scope
    .locator("tbody tr")
    .evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

/** What axe-core finds serious or critical. */
export async function seriousFindings(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html).join(" ")}`);
}

/** Presses a button, and saves what it downloads in `folder`. */
export async function saved(page, name, folder) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, name)]);
  const file = `${folder}/${download.suggestedFilename()}`;
  await download.saveAs(file);
  return file;
}
