// An administrator's jobs, each to its end.

import assert from "node:assert/strict";
import { test } from "node:test";
import { press, region, rows, sees, signIn, site, visit } from "./browser.js";

const it = site(async (onus) => {
  onus.addPayments();
  await onus.addRoutes();
});
const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
const dialog = (page) => page.getByRole("dialog");
const rowOf = (page, text) => page.getByRole("row").filter({ hasText: text });
const POLICY = '{"format": "earl-domain-policy/1", "name": "uploaded"}';

test("files go to their places, and a bad one is read, replaced and removed", async (t) => {
  await it.onus.call("POST", "/api/domains", { name: "shop" });
  const page = await it.open(t, "admin", "domains/shop");
  const files = [
    file("a.markdown", "Ada runs the shop."),
    file("b.TSV", "name\tprice\ntea\t4"),
    file("Policy.json", POLICY),
    file("vocabulary.toml", "[broken"),
  ];
  await page.getByLabel("Files to add").setInputFiles(files);
  await press(page, "Upload");
  await sees(page, "in force, as version 1");
  assert.deepEqual(
    (await rows(region(page, "Files"))).map(([name]) => name),
    ["corpus/a.markdown", "facts/b.TSV", "vocabulary.toml"],
  );

  await press(page, "Build");
  await sees(page.getByRole("alert"), "vocabulary.toml");
  await press(page, "vocabulary.toml");
  await sees(dialog(page), "[broken");
  await press(page, "Close");
  await press(rowOf(page, "vocabulary.toml"), "Remove");
  await press(dialog(page), "Remove");
  await dialog(page).waitFor({ state: "detached" });
  await press(page, "Build");
  await sees(page, "from 2 sources");

  await press(rowOf(page, "a.markdown"), "Replace");
  await page.getByLabel("The new file").setInputFiles(file("other.markdown", "Bo runs the shop."));
  await press(dialog(page), "Replace");
  await sees(page, "Changed since its build");
  await assert.rejects(it.onus.call("POST", "/api/domains/shop/freeze", {}), /changed since its last build/);
  await press(page, "Freeze");
  await press(dialog(page), "Build and freeze");
  await sees(page, "Frozen as shop-v1");
  const checked = await it.onus.call("POST", "/api/domains/shop/adjudication-runs", {
    text: "Bo runs the shop.",
  });
  assert.equal(checked.result.decision, "ALLOW");
});

test("a token is made with its grants, holds its domain back from deletion, and is revoked", async (t) => {
  const page = await it.open(t, "admin", "access");
  await press(page, "New token");
  await page.getByLabel("Name").fill("till");
  await dialog(page).getByRole("checkbox", { name: "shop" }).check();
  await page.getByLabel("Actors").fill("cashier\n");
  await page.getByLabel("Budget, in US dollars").fill("2.5");
  await page.getByLabel("Answer guard").selectOption("payments");
  await press(dialog(page), "Create");
  it.onus.tokens.till = await region(page, "The token of till").locator("pre").textContent();
  const { token } = await it.onus.call("GET", "/api/session", undefined, "till");
  assert.deepEqual(
    [token.domains, token.actors, token.grant.guard.domain],
    [["shop"], ["cashier"], "payments"],
  );
  await sees(rowOf(page, "till"), "Spent $0.00 of $2.50 (month)");

  async function deleteShop() {
    await visit(page, "domains/shop");
    await press(page, "Delete");
    await page.getByLabel("Type its name").fill("shop");
    await press(dialog(page), "Delete");
  }
  await deleteShop();
  await sees(dialog(page), 'still named by the token "till"');
  await visit(page, "access");
  await press(rowOf(page, "till"), "Revoke");
  await press(dialog(page), "Revoke");
  await sees(rowOf(page, "till"), "Revoked");
  await deleteShop();
  await page.locator("h1", { hasText: "Domains" }).waitFor();

  await it.onus.call("POST", "/api/domains", { name: "shop" });
  await assert.rejects(
    it.onus.call("POST", "/api/domains/shop/adjudication-runs", { text: "Bo runs the shop." }),
    /not been built/,
  );
  it.onus.shell(
    "onus export --bundle after && onus audit after --keys .onus/public --instance-id console-test",
  );
});

test("a long list says how long it is, and keeps its place in the address", async (t) => {
  const files = Object.fromEntries(Array.from({ length: 230 }, (_, n) => [`${1000 + n}.md`, "Ada runs it."]));
  await it.onus.call("POST", "/api/domains/shop/sources", { files });
  const page = await it.open(t, "auditor", "domains/shop?file_page=4");
  await press(page, "Next");
  await page.reload();
  await sees(page, "201 to 230 of 230 files");
  await page.getByLabel("Filter the files").fill("1229");
  await sees(page, "1 to 1 of 1 file");
});

test("two who edit one policy both keep their text, through a sign-out too", async (t) => {
  const page = await it.open(t, "admin", "policies/domain/payments");
  const mine = '{"format": "earl-domain-policy/1", "name": "mine", "data": {"rate": 1.10, "most": 1e3}}';
  const editor = page.getByLabel("Draft", { exact: true });
  await editor.fill(mine);
  await press(page, "Review and save");
  await sees(dialog(page), '"rate": 1.10, "most": 1e3');
  await it.onus.call("PUT", "/api/domains/payments/policy", {
    format: "earl-domain-policy/1",
    name: "theirs",
  });
  await press(page, "Put in force");
  await sees(page, "Version 2 was saved while you were editing");
  await sees(page, "theirs");

  await press(page, "Sign out");
  await signIn(page, it.onus.tokens.auditor);
  assert.match(await editor.inputValue(), /theirs/);
  await press(page, "Sign out");
  await page.reload();
  await signIn(page, it.onus.tokens.admin);
  assert.equal(await editor.inputValue(), mine);
  await press(page, "Review and save");
  await press(page, "Go on from version 2");
  await press(page, "Review and save");
  await press(page, "Put in force");
  await sees(page, "Saved as version 3");
  const { versions } = await it.onus.call("GET", "/api/domains/payments/policy/versions");
  assert.deepEqual(
    versions.slice(1).map(({ policy }) => policy.name),
    ["theirs", "mine"],
  );
  assert.equal(await page.evaluate(() => localStorage.length), 0);
});

test("a large whole number reaches the server and the settings as it was typed", async (t) => {
  const page = await it.open(t, "admin", "policies/domain/payments");
  await page.getByLabel("Text").fill("Treasury funds HHS.");
  await page.getByLabel("Action").fill("pay");
  await page.getByLabel("Facts, as JSON").fill('{"order": 9007199254740993}');
  const [request] = await Promise.all([
    page.waitForRequest((it) => it.postData()?.includes("order")),
    press(page, "Try the draft"),
  ]);
  assert.match(request.postData(), /9007199254740993/);

  await visit(page, "policies/profile/default");
  const term =
    '["policy", ["cmp", "context", "lt", 9007199254740993], ["field", "price_in"], ["argmax"], ["id"], ["always", {"action": "abort"}]]';
  await page.getByLabel("Draft", { exact: true }).fill(term);
  await press(page, "Show the lines to paste");
  await sees(page.locator(".snippet"), "9007199254740993");
});

test("a deployment that has died is down, and its decisions are in no backtest", async (t) => {
  it.onus.run("domain", "put", "payments", "payments");
  const { id } = await it.onus.call("POST", "/api/domains/payments/freeze", {});
  await it.onus.call("POST", "/api/deployments", { name: "live", frozen_domain_package_id: id });
  const url = `http://127.0.0.1:${it.onus.provider.address().port}`;
  it.onus.provider.close();
  await it.onus.call("POST", "/api/deployments", { name: "gone", frozen_domain_package_id: id, url });
  const page = await it.open(t, "auditor", "deployments");
  await sees(rowOf(page, "live"), "In service");
  await sees(rowOf(page, "gone"), "cannot be reached");

  await it.onus.call("POST", "/api/deployments/live/verify", { text: "Treasury funds HHS." });
  await it.onus.call("POST", "/api/domains/payments/adjudication-runs", { text: "Treasury funds HHS." });
  assert.equal((await it.onus.call("POST", "/api/backtest", { domain: "payments" })).decisions, 1);
});

test("a route's breaker is shown, the route is tried, and it is reset", async (t) => {
  for (let call = 0; call < 3; call++) await assert.rejects(it.onus.chat());
  const page = await it.open(t, "admin", "routes");
  const steady = rowOf(page, "steady/small");
  await sees(steady, "Breaker open");
  await press(steady, "Try");
  await sees(page.getByRole("alert"), "network error");
  await press(steady, "Reset");
  await sees(steady, "Not used yet");
  await sees(rowOf(page, "down/small"), "Breaker open");
  assert.equal((await it.onus.call("GET", "/api/records?limit=1")).records[0].about, "route.reset");
});

test("a caller's field that is wrong does not stop another role's token", async (t) => {
  const page = await it.open(t, "admin", "access");
  await press(page, "New token");
  await page.getByLabel("Name").fill("outsider");
  await page.getByLabel("Calls a minute").fill("0");
  await dialog(page).getByLabel("Role").selectOption("auditor");
  await press(dialog(page), "Create");
  await region(page, "The token of outsider").waitFor();
});
