import assert from "node:assert/strict";
import { test } from "node:test";
import { press, region, rows, sees, signIn, site, visit } from "./browser.js";

const it = site(
  async (onus) => {
    onus.addPayments();
    await onus.addRoutes();
  },
  async (onus) => {
    for (const amount of [50, 200, 240])
      await onus.decide("Treasury funds HHS.", { action: "refund", facts_input: { amount } });
    await onus.chat();
  },
);

async function edit(page, old, replacement) {
  const draft = page.getByLabel("Draft", { exact: true });
  const text = await draft.inputValue();
  assert.ok(text.includes(old), text);
  await draft.fill(text.replace(old, replacement));
}
const tab = (page, name) => page.getByRole("tab", { name }).click();

test("a fault is shown on its line, and keeps the draft from being saved", async (t) => {
  const page = await it.open(t, "admin", "policies/domain/payments");
  await sees(page, "No faults");
  await edit(page, '"closed_world"', '"closed_word"');
  await sees(page.getByRole("alert"), 'did you mean "closed_world"');
  assert.match(await page.locator(".lines .bad").textContent(), /closed_word/);

  await page.getByRole("button", { name: /^Line \d+$/ }).click();
  const fromCaret = await page.evaluate(() =>
    document.activeElement.value.slice(document.activeElement.selectionStart),
  );
  assert.match(fromCaret, /^ *"type": "closed_word"/);
  await press(page, "Review and save");
  await sees(page, "The draft has a fault on line");

  await visit(page, "export");
  await visit(page, "policies/domain/payments");
  await sees(page.getByRole("alert"), "closed_word");
  await press(page, "Discard");
  await sees(page, "No faults");
});

test("a draft is tried, backtested and compared with nothing recorded, and then saved", async (t) => {
  const [page, head] = [await it.open(t, "admin", "policies/domain/payments"), await it.onus.head()];
  await edit(page, '"LARGEST_REFUND": 250', '"LARGEST_REFUND": 100');
  await page.getByLabel("Text").fill("Treasury funds HHS.");
  await page.getByLabel("Action", { exact: true }).fill("refund");
  for (const [facts, outcome] of [
    ["{amount", "must be a JSON object"],
    ['{"amount": 100}', "Allowed"],
    ['{"amount": 101}', "Denied"],
  ]) {
    await page.getByLabel("Facts, as JSON").fill(facts);
    await press(page, "Try the draft");
    await page.locator(".verdict h2, [role=alert]").getByText(outcome).waitFor();
  }
  await tab(page, "Backtest");
  await press(page, "Run the backtest");
  await sees(page, "2 of 3 decisions would change");
  await sees(region(page, "Changes"), "refund-size");
  await edit(page, ": 100", ": 101");
  await sees(page, "The draft has changed since");
  await edit(page, ": 101", ": 100");
  await tab(page, "Compare");
  assert.deepEqual(
    (await page.locator("del, ins").allTextContents()).map((line) => line.trim()),
    ['"LARGEST_REFUND": 250,', '"LARGEST_REFUND": 100,'],
  );
  assert.equal(await it.onus.head(), head);

  await press(page, "Review and save");
  await press(page.getByRole("dialog"), "Put in force");
  await sees(page, "Saved as version 2");
  assert.equal((await it.onus.call("GET", "/api/domains/payments/policy")).policy.data.LARGEST_REFUND, 100);
  await sees(page, "No differences");
  await page.getByLabel("From").selectOption("Version 1");
  await sees(page, "1 line added, 1 removed");
});

test("a term is tried and backtested, and the lines to paste give the same policy", async (t) => {
  const page = await it.open(t, "admin", "policies/profile/default");
  await sees(page, "the console cannot save one");
  const term =
    '["policy", ["cmp", "price_in", "lt", 1e19],\n["field", "prise_in"], ["argmax"], ["id"], ["always", {"action": "abort"}]]';
  await page.getByLabel("Draft", { exact: true }).fill(term);
  await sees(page.getByRole("alert"), /Line 2.*price_in/);
  await edit(page, "prise_in", "price_in");
  await press(page, "Rank the routes");
  assert.deepEqual(
    (await rows(region(page, "Ranked"))).map((row) => row[1]),
    ["steady/small", "down/small"],
  );
  await tab(page, "Backtest");
  await press(page, "Run the backtest");
  await sees(page, "1 of 1 decision would change");

  await press(page, "Show the lines to paste");
  it.onus.configure(await page.locator("pre", { hasText: "[profiles.default]" }).textContent());
  await it.onus.call("POST", "/api/routing/reload");
  const identity = async (request) => (await it.onus.call("POST", "/api/route", request)).policy_identity;
  assert.equal(await identity({}), await identity({ policy_ir: term.replace("prise", "price") }));
});

test("the editor's text area wraps as the lines that show it do", async (t) => {
  const page = await it.open(t, "auditor", "policies", { viewport: { width: 400, height: 800 } });
  await edit(page, '"rules"', `\t"${"unbroken".repeat(40)}", "${"many words ".repeat(40)}"\n\n"rules"`);
  const heights = await page.getByLabel("Draft", { exact: true }).evaluate((area) => {
    area.style.height = "0";
    return [area.scrollHeight, area.previousElementSibling.offsetHeight];
  });
  assert.equal(heights[0], heights[1]);
});

test("a draft outlives what another tab does with its own", async (t) => {
  const page = await it.open(t, "admin", "policies/domain/payments");
  const other = await page.context().newPage();
  await other.goto(page.url());
  await signIn(other, it.onus.tokens.admin);
  await edit(page, "LARGEST_REFUND", "FIRST_TAB");
  await edit(other, "LARGEST_REFUND", "SECOND_TAB");
  await press(other, "Discard");
  await page.reload();
  assert.match(await page.getByLabel("Draft", { exact: true }).inputValue(), /FIRST_TAB/);
});
