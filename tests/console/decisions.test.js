import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { press, region, rows, saved, sees, site, visit } from "./browser.js";

const seq = {};
const it = site(
  async (onus) => {
    onus.addPayments();
    await onus.addRoutes();
    onus.configure(`[anchors.archive]\nkind = "folder"\npath = "${onus.folder}/anchors"`);
    onus.shell("mkdir anchors && cp -r .onus/public public");
  },
  async (onus) => {
    for (let times = 0; times < 50; times++) await onus.decide("Treasury funds HHS.");
    seq.review = await onus.decide("HHS funds Treasury.");
    seq.denied = await onus.decide(
      "Treasury funds Brightwater Capital. Larkspur supports the Discover network.",
    );
    const path = [
      [49, 7],
      [50.5, 8.5],
      [52, 8.5],
    ];
    seq.flooded = await onus.decide("Treasury funds HHS.", { action: "send_courier", facts_input: { path } });
    seq.call = await onus.chat();
    onus.run("checkpoint");
    seq.checkpoint = await onus.head();
  },
);

test("the overview gives the outcomes, the spend, the providers and the chain", async (t) => {
  const page = await it.open(t, "auditor");
  await page.getByText("Counting").waitFor({ state: "hidden" });
  assert.deepEqual(await page.locator(".figure").allTextContents(), ["54", "1", "2", "$2.00"]);
  assert.deepEqual(await region(page, "Spend by route").getByRole("listitem").allTextContents(), [
    "steady/small$2.00",
  ]);
  assert.deepEqual(
    (await rows(region(page, "Providers"))).map((row) => row.slice(0, 4)),
    [
      ["bargain", "Idle", "0", "–"],
      ["down", "Failingserver error", "1", "100%"],
      ["steady", "Healthy", "1", "0%"],
    ],
  );
  assert.deepEqual(
    await region(page, "Chain").getByRole("link").allTextContents(),
    Array(3).fill(`#${seq.checkpoint}`),
  );

  await press(page, "30 days");
  await page.waitForFunction(() => document.querySelectorAll(".bars a").length === 30);
  await page.locator(".bars a:has(.routed)").click();
  assert.equal((await rows(region(page, "Records")))[0][0], `#${seq.call}`);
});

test("decisions are paged and filtered, and a filter outlasts a reload", async (t) => {
  const page = await it.open(t, "auditor", "decisions");
  assert.equal((await rows(page)).length, 50);
  await page.getByRole("link", { name: "Older" }).click();
  await sees(page, /^4 records/);

  await page.getByLabel("Outcome").selectOption("Deny");
  await sees(page, "2 records");
  await page.reload();
  assert.deepEqual(
    (await rows(page)).map(([record]) => record),
    [`#${seq.flooded}`, `#${seq.denied}`],
  );
  await page.getByLabel("Before (UTC)").fill("2001-01-01T00:00");
  await sees(page, "Nothing matches");
  await page.getByRole("link", { name: "Clear the filters" }).click();
  await sees(page, "50 records, and older ones follow");
});

test("a claim stands beside its source sentence and its rules", async (t) => {
  const page = await it.open(t, "auditor", `decisions/${seq.denied}`);
  const [first, second] = await region(page, "Claims").locator(".claim").all();
  await sees(first, "CONTESTED");
  assert.deepEqual(await first.locator("mark").allTextContents(), [
    "Treasury does not fund Brightwater Capital.",
  ]);
  await sees(first, "corpus/handbook.md, line 9");
  await sees(second, "larkspur-networks: the contract with Larkspur Pay covers two networks");
});

test("a geographic fact's points are drawn where they lie on its polygon", async (t) => {
  const page = await it.open(t, "auditor", `decisions/${seq.flooded}`);
  await sees(region(page, "Computed facts"), "FLOOD");
  const points = await page.locator(".map svg").evaluate((map) =>
    [...map.querySelectorAll("circle")].map(({ cx, cy }) => {
      const [x, y] = [cx.baseVal.value, cy.baseVal.value];
      return { x, y, isInside: map.querySelector("polygon").isPointInFill({ x, y }) };
    }),
  );
  assert.deepEqual(
    points.map(({ isInside }) => isInside),
    [false, true, false],
  );
  assert.ok(points[0].x < points[1].x && points[2].y < points[1].y, "east is right, and north is up");
});

test("a route shows its attempts, and its ranked and rejected candidates", async (t) => {
  const page = await it.open(t, "auditor", `decisions/${seq.call}`);
  await sees(page, "with the same result");
  await sees(page, "Served by steady/small");
  await sees(region(page, "Proof"), "the admin");
  const attempts = await region(page, "Attempts").getByRole("listitem").allTextContents();
  assert.match(
    attempts.join("\n"),
    /^down\/smallFailed: server error · HTTP 503.*\nsteady\/smallServed.*1,000,000 tokens in, 0 out$/,
  );
  assert.deepEqual(
    (await rows(region(page, "Ranked"))).map((row) => row[1]),
    ["down/small", "steady/small"],
  );
  assert.deepEqual(
    (await rows(region(page, "Rejected"))).map((row) => [row[0], row[2]]),
    [["bargain/small", "min_tier"]],
  );
});

test("a route that read observed state is made again with it", async (t) => {
  for (let times = 0; times < 2; times++) await it.onus.chat();
  const page = await it.open(t, "auditor", `decisions/${await it.onus.chat()}`);
  await sees(page, "with the same result");
  await sees(region(page, "Proof"), "Read state");
  assert.equal((await rows(region(page, "Ranked")))[0][1], "steady/small");
});

test("a package downloads as it was signed, and a replay says what has changed", async (t) => {
  const page = await it.open(t, "admin", `decisions/${seq.review}`);
  const text = readFileSync(await saved(page, "Download package", it.onus.folder), "utf8");
  const headers = { authorization: `Bearer ${it.onus.tokens.admin}` };
  const issued = await fetch(`${it.onus.url}/api/evidence-packages/${JSON.parse(text).package_id}`, {
    headers,
  });
  assert.equal(text, await issued.text());

  await press(page, "Replay");
  await sees(page, "Identical");
  const strict = {
    format: "earl-domain-policy/1",
    name: "strict",
    rules: [{ id: "sure", type: "verdicts", verdicts: ["UNCERTAIN"], action: "deny" }],
  };
  await it.onus.call("PUT", "/api/domains/payments/policy", strict);
  await press(page, "Replay");
  assert.deepEqual(await rows(region(page, "Replay")), [
    ["HHS funds Treasury.", "disposition", "REVIEW", "DENY"],
  ]);
});

test("the exported bundle passes the command that the page gives", async (t) => {
  const page = await it.open(t, "auditor", "decisions");
  await visit(page, "export");
  await saved(page, "Download the keys", it.onus.folder);
  await saved(page, "Download the bundle", it.onus.folder);
  assert.match(it.onus.shell(await region(page, "Audit bundle").locator("pre").textContent()), /replayed/i);

  await page.getByLabel("Format").selectOption("csv");
  await page.getByLabel("Before (UTC)").fill("2001-01-01");
  const csv = readFileSync(await saved(page, "Download the records", it.onus.folder), "utf8");
  assert.match(csv.trim(), /^seq,[^\n]*$/);
});
