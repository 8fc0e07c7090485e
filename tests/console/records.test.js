// Finding records, and being told what really happened.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { press, region, rows, saved, sees, site, visit } from "./browser.js";

const seq = {};
const it = site(
  async (onus) => {
    onus.addPayments();
    await onus.addRoutes();
    onus.configure('[retention]\nverdict = "1s"\nexecution_result = "1s"');
    onus.tokens.guarded = onus
      .run("token", "create", "--name", "guarded", "--role", "caller", "--guard", "payments")
      .trim();
  },
  async (onus) => {
    seq.denied = await onus.decide(
      "Treasury funds HHS.",
      { actor: "intern", facts_input: { order: "A-4711" } },
      "caller",
    );
    seq.failedOver = await onus.chat();
    const ask = { model: "", messages: [{ role: "user", content: "Treasury funds Quillon." }] };
    await assert.rejects(onus.call("POST", "/v1/chat/completions", ask, "guarded"), /answer_withheld/);
    await assert.rejects(onus.call("POST", "/v1/chat/completions", { ...ask, model: "pin:down/small" }));
    for (let more = 0; more < 110; more++) await onus.decide("Treasury funds HHS.");
  },
);
const settled = (page) => page.waitForFunction(() => !document.querySelector("[aria-busy]"));
const column = async (page, index) => (await rows(page)).map((row) => row[index]);

test("a record is found by its words, actor, domain or caller", async (t) => {
  const page = await it.open(t, "auditor");
  for (const [label, value] of [
    ["Words", "4711 treasury"],
    ["Actor", "INTERN"],
    ["Caller", "the caller"],
  ]) {
    await visit(page, "decisions?domain=payments");
    const control = page.getByLabel(label, { exact: true });
    await (label === "Caller" ? control.selectOption({ label: value }) : control.fill(value));
    await press(page, "Search");
    await settled(page);
    assert.deepEqual(await column(page, 0), [`#${seq.denied}`], label);
    await page.reload();
    assert.deepEqual(await column(page, 0), [`#${seq.denied}`], label);
  }
  await visit(page, "decisions?domain=other");
  await sees(page, "Nothing matches");
});

test("pages follow each other both ways, and Back returns to the row", async (t) => {
  const page = await it.open(t, "auditor", "decisions?actor=treasury_approver");
  const follow = async (name) => {
    const old = await page.locator("h1").elementHandle();
    await page.getByRole("link", { name }).click();
    await page.waitForFunction((title) => !title.isConnected, old);
    return column(page, 0);
  };
  const pages = [await column(page, 0), await follow("Older"), await follow("Older")];
  assert.deepEqual([pages.map((one) => one.length), new Set(pages.flat()).size], [[50, 50, 10], 110]);
  assert.deepEqual(await follow("Newer"), pages[1]);

  await page.getByRole("link", { name: pages[1][45], exact: true }).click();
  await sees(page, "Authority");
  await page.goBack();
  await page.locator("a:focus", { hasText: pages[1][45] }).waitFor();
  assert.ok(await page.evaluate(() => scrollY > 500));
});

test("a call's outcome is what happened to it", async (t) => {
  const page = await it.open(t, "auditor", "decisions?kind=routing.route");
  assert.deepEqual(await column(page, 1), ["Not served", "Withheld", "steady/smallafter a failure"]);
  await visit(page, "decisions?failure=any&kind=evidence.evaluate");
  await sees(page, "Nothing matches");
  await visit(page, "decisions?failure=server_error");
  assert.equal((await rows(page)).length, 3);
  await visit(page, "decisions?failure=withheld");
  assert.deepEqual(await column(page, 1), ["Withheld"]);

  const caller = await it.open(t, "guarded", "decisions");
  await caller.locator("tbody a").first().click();
  await sees(caller, "A guard kept back the reply");
  await sees(caller, "Only an admin or an auditor can read its record");
  assert.doesNotMatch(await caller.getByRole("main").textContent(), /Served by/);
});

test("an action that authority denied replays as denied, and no replay is counted", async (t) => {
  const counted = async () =>
    (await it.onus.call("GET", "/api/overview")).intervals.reduce((sum, it) => sum + it.allow + it.deny, 0);
  const [page, head, before] = [
    await it.open(t, "auditor", `decisions/${seq.denied}`),
    await it.onus.head(),
    await counted(),
  ];
  await press(page, "Replay");
  await sees(region(page, "Replay"), "Denied");
  assert.equal(await it.onus.head(), head);

  const { payload } = await it.onus.call("GET", `/api/records/${seq.denied}`);
  await it.onus.call("POST", `/api/evidence-packages/${payload.package.id}/replay`, {});
  assert.equal(await counted(), before);
  await visit(page, "decisions");
  assert.equal((await column(page, 3))[0], "Replay");
});

test("after a purge the spend stands, and the page's command passes for the chain and for a period", async (t) => {
  const page = await it.open(t, "admin", "overview");
  const figures = await page.locator(".figures").textContent();
  assert.match(figures, /\$4\.00/);
  await sleep(1100);
  await it.onus.call("POST", "/api/retention/purge", { dry_run: false });
  await it.onus.call("POST", "/api/keys/rotate");
  await it.onus.decide("Treasury funds HHS.");
  await visit(page, "overview?span=week");
  await sees(page.locator(".figures"), "$4.00");
  assert.doesNotMatch(await page.locator(".legend").textContent(), /Purged/);
  await visit(page, `decisions/${seq.denied}`);
  await sees(page, "payload was purged");

  for (const query of ["", `?since=${new Date().toISOString().slice(0, 10)}`]) {
    await visit(page, `export${query}`);
    await saved(page, "Download the keys", it.onus.folder);
    await saved(page, "Download the bundle", it.onus.folder);
    assert.match(
      it.onus.shell(await region(page, "Audit bundle").locator("pre").first().textContent()),
      /purged/,
    );
  }
  assert.equal(await region(page, "Records").locator("pre").count(), 0);
  await visit(page, "export?since=2099-01-01");
  await sees(page, "No record is in this period");
});
