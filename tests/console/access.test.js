import assert from "node:assert/strict";
import { test } from "node:test";
import { press, region, rows, sees, signIn, site, visit } from "./browser.js";

const seq = {};
const it = site(
  (onus) => onus.addPayments(),
  async (onus) => {
    seq.admins = await onus.decide("Treasury funds Quillon.");
    seq.callers = await onus.decide(
      "Treasury funds HHS.",
      {
        action: "send_courier",
        facts_input: {
          path: [
            [49, 7],
            [49, 10],
          ],
        },
      },
      "caller",
    );
  },
);
const buttons = (page) => page.getByRole("main").getByRole("button").allTextContents();

test("a wrong token is refused, and a right one lasts until the sign-out and is written nowhere else", async (t) => {
  const page = await it.open(t, null, "export");
  await page.getByLabel("Token").fill("onus_wrong");
  await press(page, "Sign in");
  await sees(page.getByRole("alert"), "unknown or revoked");

  await signIn(page, ` ${it.onus.tokens.admin} `);
  await page.reload();
  await sees(page, "Audit bundle");
  const traces = [
    page.url(),
    await page.content(),
    JSON.stringify(await page.context().storageState()),
    it.onus.log(),
  ];
  assert.ok(traces.every((trace) => !trace.includes(it.onus.tokens.admin)));

  await press(page, "Sign out");
  await sees(page, "Sign in to Onus");
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("a token that is revoked ends its session", async (t) => {
  const { id, token } = await it.onus.call("POST", "/api/tokens", { name: "brief", role: "auditor" });
  const page = await it.open(t, null, "export");
  await signIn(page, token);
  await it.onus.call("DELETE", `/api/tokens/${id}`);
  await page.getByRole("link", { name: "Domains" }).click();
  await sees(page, "no longer accepted");
});

test("a caller sees its own decisions and nothing else", async (t) => {
  const page = await it.open(t, "caller");
  assert.deepEqual(await page.getByRole("navigation").getByRole("link").allTextContents(), [
    "Decisions",
    "Check",
  ]);
  assert.deepEqual(
    (await rows(page)).map(([record]) => record),
    [`#${seq.callers}`],
  );

  await visit(page, `decisions/${seq.callers}`);
  await sees(page, "only admins and auditors can read");
  assert.equal(await page.locator(".map polygon").count(), 0);
  await visit(page, `decisions/${seq.admins}`);
  await sees(page, `There is no record ${seq.admins}`);
  await visit(page, "policies");
  await sees(page, "not for a caller's token");
});

test("an auditor reads and tries everything, and is offered no change", async (t) => {
  const [page, head] = [await it.open(t, "auditor", `decisions/${seq.admins}`), await it.onus.head()];
  assert.deepEqual(await buttons(page), ["Replay", "Download package"]);
  await visit(page, "domains");
  assert.deepEqual(await buttons(page), []);
  await visit(page, "domains/payments");
  const isFile = (name) => name.includes(".");
  assert.deepEqual(
    (await buttons(page)).filter((name) => !isFile(name)),
    ["Test the curriculum", "Show its facts"],
  );
  await visit(page, "policies");
  assert.deepEqual(await buttons(page), ["Try the draft"]);
  await page.getByLabel("Text").fill("Treasury funds HHS.");
  await press(page, "Try the draft");
  await sees(region(page, "Claims"), "VERIFIED");
  assert.equal(await it.onus.head(), head);
});

test("a server that cannot be reached is said so, and the page can be tried again", async (t) => {
  const page = await it.open(t, "admin", "export");
  await page.context().setOffline(true);
  await visit(page, "domains");
  await sees(page.getByRole("alert"), "cannot be reached");
  await page.context().setOffline(false);
  await press(page, "Try again");
  await sees(page, "payments");
});
