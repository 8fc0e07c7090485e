import assert from "node:assert/strict";
import { test } from "node:test";
import { enrol, press, region, rows, sees, signIn, site, visit } from "./browser.js";

const it = site(async (onus) => {
  onus.addPayments((policy) => {
    policy.reviews = { expires_after: "3h" };
    policy.authority.actions.push(
      { id: "close", action: "close_account", always: "review", review: { approvals: 2 } },
      { id: "rush", action: "rush", always: "review", review: { expires_after: "1s" } },
      { id: "wire", action: "wire", always: "review", review: { reviewers: ["the treasurer"] } },
      { id: "credit", action: "credit" },
    );
    const common = { input: "order.lines[*].price", data: ["LARGEST_REFUND"], actions: ["credit"] };
    policy.computed_facts.push({
      id: "daily",
      function: "total.at_most",
      ...common,
      window: "24h",
      optional: true,
      otherwise: "review",
    });
  });
  await onus.addRoutes();
  onus.run("reviewer", "add", "lee", "--key", "lee.key");
});

const buttons = (page) => page.getByRole("main").getByRole("button").allTextContents();
const idOf = ({ hash }) => `rv_${hash.slice(0, 16)}`;
const asLee = (outcome, id) =>
  it.onus.run("review", outcome, id, "--key", "lee.key", "--reason", "I rang them");

/** Opens a review, and gives its id. */
async function propose(action, rest = {}, role = "caller") {
  const request = { text: "Treasury funds HHS.", action, ...rest };
  return (await it.onus.call("POST", "/api/domains/payments/decide", request, role)).review;
}

/** A tab of a new reviewer. */
function openAs(t, name, place) {
  it.onus.addReviewerToken(name);
  return it.open(t, name, place);
}

async function give(page, outcome, reason) {
  await page.getByLabel("Reason").fill(reason);
  await press(page, outcome);
}

test("a reviewer approves a tool call with a key that cannot leave the browser, and the call then runs", async (t) => {
  const call = JSON.stringify({
    order: { lines: [{ price: 200 }, { price: 60.5 }] },
    to: "dana@example.com",
    file: "invoice\u202efdp.exe\u200b\u200b",
    "pаyee.id": "7",
    note: `${"x".repeat(5000)} the end`,
  });
  const verdict = await it.onus.callTool("credit", call);
  const page = await openAs(t, "dana");
  assert.deepEqual(await page.getByRole("navigation").getByRole("link").allTextContents(), ["Reviews"]);
  assert.deepEqual(await rows(region(page, "Queue")), [
    ["credit", '"daily" does not hold', "support-agent", "payments", "0 of 1", "2 h"],
  ]);
  const key = await enrol(page);

  await page.reload();
  await page.getByRole("link", { name: "credit" }).click();
  await sees(page, "With it, the total is 260.5");
  assert.deepEqual((await region(page, "Arguments").locator("dl > div").allTextContents()).sort(), [
    '["pU+0430yee.id"]7',
    "fileinvoiceU+202Efdp.exeU+200B×2",
    `note${"x".repeat(5000)} the end5,008 characters`,
    "order.lines[0].price200",
    "order.lines[1].price60.5",
    "todana@example.com",
  ]);
  await give(page, "Approve", " ");
  await sees(page.getByRole("alert"), "Give a reason");
  await give(page, "Approve", "dana@example.com agreed");
  await sees(page.getByRole("alert"), "personal data");
  await give(page, "Approve", 'Zoë said "yes" \\ 👍\n\u2028\x7f');
  await sees(page, "Approved by dana");
  assert.deepEqual(await page.evaluate(tryToExport), [false, "InvalidAccessError", "InvalidAccessError"]);

  await it.onus.callTool("credit", call);
  const review = await it.onus.call("GET", `/api/reviews/${idOf(verdict)}`);
  assert.equal(review.opinions[0].public_key, key);
  await page.reload();
  await sees(page, "The approval has been used");
  await visit(page, "decisions");
  await sees(page, "not for a reviewer's token");

  const auditor = await it.open(t, "auditor", `decisions/${review.executed}`);
  await sees(auditor, "Let through");
  await auditor.getByRole("link", { name: `#${verdict.seq}` }).click();
  await sees(region(auditor, "Request"), "the gateway");
  await sees(region(auditor, "Arguments"), "[masked:email]");
  await region(auditor, "Request").getByRole("link", { name: /^#/ }).click();
  await region(auditor, "Attempts")
    .getByRole("link", { name: `#${verdict.seq}` })
    .click();
  await auditor.getByRole("link", { name: review.id }).click();
  await sees(region(auditor, "Approvals"), "Zoë said");
});

test("two must approve, the marks on claims join the curriculum, and each record is shown", async (t) => {
  const id = await propose("close_account", { text: "Treasury funds HHS. HHS audits Treasury." });
  const page = await it.open(t, "admin", `reviews/${id}`);
  await enrol(page);
  await sees(region(page, "Claims").locator("figcaption"), ", line ");
  await page.getByLabel("Your verdict on claim 2").selectOption("Not supported");
  await give(page, "Approve", "The first claim is enough");
  await sees(page, "It needs another reviewer");
  await sees(region(page, "Approvals"), "1 of 2");
  assert.deepEqual(await buttons(page), ["Reject"]);

  asLee("approve", id);
  await sees(page, "Approved by the admin and lee");
  await sees(page, "It was approved elsewhere");
  await press(page, "Add to the curriculum");
  await sees(page, "Added 1 expectation");

  await it.onus.call("POST", `/api/reviews/${id}/execution`, {}, "caller");
  await it.onus.call("POST", `/api/reviews/${id}/result`, { status: "error" }, "caller");
  for (const [type, words] of [
    ["approval_requested", "It needs 2 approvals"],
    ["approval_decided", "lee approved"],
    ["execution_result", "said that it failed"],
  ]) {
    await visit(page, `decisions/${(await it.onus.call("GET", `/api/records?type=${type}`)).records[0].seq}`);
    await sees(page, words);
  }
});

test("nobody is offered what they may not do, and an opinion that comes too late is said to", async (t) => {
  const [own, others, raced] = [
    await propose("move", { actor: "Sam" }),
    await propose("wire"),
    await propose("move"),
  ];
  const page = await openAs(t, "sam", `reviews/${own}`);
  await enrol(page);
  await sees(page, "This is your own request");
  assert.deepEqual(await buttons(page), ["Reject"]);
  await give(page, "Reject", "Withdrawn");
  await sees(page, "Rejected by sam");
  await visit(page, `reviews/${others}`);
  await sees(page, "does not list sam");

  await visit(page, `reviews/${raced}`);
  await page.route("**/opinions", (route) => {
    asLee("reject", raced);
    return route.continue();
  });
  await give(page, "Approve", "Fine");
  await sees(page, "It was rejected elsewhere");
  await sees(page, "Rejected by lee");

  await visit(page, `reviews/${await propose("rush")}`);
  await sees(page, "It was not settled by");
  assert.deepEqual(await buttons(page), []);

  const auditor = await it.open(t, "auditor", `reviews/${others}`);
  await sees(auditor, "Waiting for review");
  assert.deepEqual(await buttons(auditor), []);
  await visit(auditor, "reviews");
  assert.deepEqual(await buttons(auditor), []);
  await visit(
    auditor,
    `decisions/${(await it.onus.call("GET", "/api/records?type=approval_expired")).records[0].seq}`,
  );
  await sees(auditor, "The review expired");
});

test("only an admin adds a reviewer's second key, and can remove it", async (t) => {
  const [page, admin] = [await openAs(t, "lee"), await it.open(t, "admin", "reviews")];
  await press(page, "Make a key");
  await sees(page, "an administrator must add this key");
  const key = await region(page, "Your key").locator("pre").textContent();
  await press(admin, "Add a key");
  await admin.getByLabel("Name").fill("lee");
  await admin.getByLabel("Public key").fill(key);
  await press(admin, "Enrol");
  await sees(region(admin, "Reviewers"), key);
  await page.reload();
  await sees(page, "Enrolled for lee");

  await visit(page, `reviews/${await propose("move")}`);
  await press(admin.getByRole("row").filter({ hasText: key }), "Remove");
  await press(admin.getByRole("dialog"), "Remove");
  await admin.getByRole("dialog").waitFor({ state: "detached" });
  await give(page, "Approve", "Fine");
  await sees(page.getByRole("alert"), "No reviewer is enrolled with this key");

  await visit(page, "reviews");
  await press(page, "Forget this key");
  await press(page, "Forget");
  await sees(page, "Make a key");
});

test("over plain HTTP a review can be read, and the page says why it cannot be signed", async () => {
  const [id, page] = [await propose("move"), await it.browser.newPage()];
  await page.route("**", async (route) => {
    const request = route.request();
    const answer = await fetch(it.onus.url + new URL(request.url()).pathname, { headers: request.headers() });
    await route.fulfill({ contentType: answer.headers.get("content-type"), body: await answer.text() });
  });
  await page.goto(`http://onus.test/#/reviews/${id}`);
  await signIn(page, it.onus.tokens.admin);
  await sees(page, "only over HTTPS or on localhost");
  await sees(page, "Waiting for review");
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await page.close();
});

test("a call that could not be read is shown as denied, and a long one is shown in full", async (t) => {
  const page = await it.open(
    t,
    "auditor",
    `decisions/${(await it.onus.callTool("credit", '{"order": ')).seq}`,
  );
  await sees(page.locator(".verdict"), "arguments are unusable");
  const ids = Array.from({ length: 1001 }, (_, index) => index);
  await visit(page, `reviews/${idOf(await it.onus.callTool("purge", JSON.stringify({ ids })))}`);
  await sees(page, "1,000 of 1,001 values");
  await press(page, "Show more");
  await sees(page, "ids[1000]");
});

test("the policy editor keeps the keys for tools and reviews", async (t) => {
  const policy = async () =>
    (await it.onus.call("GET", "/api/domains/payments/policy/versions")).versions.at(-1).policy;
  const [before, page] = [await policy(), await it.open(t, "admin", "policies/domain/payments")];
  const draft = page.getByLabel("Draft", { exact: true });
  await draft.fill((await draft.inputValue()).replace('"3h"', '"4h"'));
  await press(page, "Review and save");
  await press(page, "Put in force");
  await sees(page, "Saved as version 2");
  assert.deepEqual(await policy(), { ...before, reviews: { expires_after: "4h" } });
});

test("the audit passes, with what the browsers signed", async () => {
  const { records } = await it.onus.call("GET", "/api/records?type=approval_decided");
  assert.equal(records.length, 5);
  it.onus.run("export", "--bundle", "bundle");
  const trust = ["--keys", ".onus/public", "--instance-id", "console-test"];
  assert.equal(JSON.parse(it.onus.run("--json", "audit", "bundle", ...trust)).ok, true);
});

/** Runs in the page. Whether the stored key says that it can be exported, and what comes of trying. */
async function tryToExport() {
  const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const [{ privateKey }] = await done(
    (await done(indexedDB.open("onus"))).transaction("keys").objectStore("keys").getAll(),
  );
  const tries = ["pkcs8", "jwk"].map((form) =>
    crypto.subtle.exportKey(form, privateKey).catch(({ name }) => name),
  );
  return [privateKey.extractable, ...(await Promise.all(tries))];
}
