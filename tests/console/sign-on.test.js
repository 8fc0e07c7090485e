import assert from "node:assert/strict";
import { createHmac, createPublicKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { press, sees, site } from "./browser.js";
import { CLIENT, Issuer } from "./issuer.js";

const issuer = new Issuer();
const it = site(
  async (onus) => {
    await issuer.listen();
    onus.addPayments();
    onus.issuer = issuer.url;
    onus.environment.CLIENT_SECRET = CLIENT.client_secret;
    onus.configure(`[sign_on]
      issuer = "${issuer.url}"
      client_id = "${CLIENT.client_id}"
      client_secret_env = "CLIENT_SECRET"
      audiences = ["onus-api"]
      groups.platform = { role = "admin" }
      groups.risk = { role = "auditor" }
      groups.treasury = { role = "caller", domains = ["payments"], actors = ["treasury_approver"] }`);
  },
  (onus) => issuer.serve(`${onus.url}/`, { ada: ["platform", "risk"], gus: ["canteen"] }),
);
after(() => issuer.server.close());

async function signOn(t, who, place) {
  const page = await it.open(t, null, place);
  await press(page, "Sign in with your company");
  await page.getByLabel("Who").fill(who);
  await page.keyboard.press("Enter");
  return page;
}

async function call(token, method, path, body) {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(it.onus.url + path, { method, headers, body: JSON.stringify(body) });
  return { status: response.status, text: await response.text() };
}

const decide = (token, actor = "treasury_approver") =>
  call(token, "POST", "/api/domains/payments/decide", {
    text: "Treasury funds HHS.",
    action: "release_payment",
    actor,
  });

test("a person signs on, and comes back to the page that they set out from", async (t) => {
  const page = await signOn(t, "ada", "export");
  await sees(page, "Audit bundle");
  await sees(page, "ada@example.com");
  assert.equal(page.url(), `${it.onus.url}/#/export`);
  await page.reload();
  await sees(page, "Audit bundle");
  assert.ok(!/eyJ|a secret/.test(it.onus.log()));
});

test("someone in no group, a refusal, and a return that began elsewhere are each told why", async (t) => {
  await sees((await signOn(t, "gus")).getByRole("alert"), "no group that has access");
  const page = await signOn(t, "");
  await sees(page.getByRole("alert"), "access_denied");
  await page.goto(`${it.onus.url}/?code=planted&state=planted`);
  await sees(page.getByRole("alert"), "did not begin in this tab");
});

test("a token that is expired, for another, unsigned or signed by another is refused", async () => {
  const [ada, now] = [issuer.person("ada", ["risk"]), Date.now() / 1000];
  const open = issuer.token(ada, { alg: "HS256" }, null).slice(0, -1);
  const publicKey = createPublicKey(issuer.key).export({ type: "spki", format: "pem" });
  const head = await it.onus.head();
  for (const [token, cause] of [
    [issuer.token({ ...ada, exp: Math.floor(now - 60) }), "has expired"],
    [issuer.token({ ...ada, exp: undefined }), "has no claim"],
    [issuer.token({ ...ada, nbf: Math.floor(now + 600) }), "not valid yet"],
    [issuer.token({ ...ada, iat: undefined }), "has no claim"],
    [issuer.token({ ...ada, iat: Math.floor(now + 600) }), "not valid yet"],
    [issuer.token({ ...ada, aud: "payroll" }), "another service"],
    [issuer.token({ ...ada, iss: "https://other.example" }), "not issued by"],
    [issuer.token(ada, { alg: "none" }, null), "not a signed JWT"],
    [issuer.token(ada, {}, null), "not signed by"],
    [issuer.token(ada, {}, new Issuer().key), "not signed by"],
    [issuer.token(ada, { kid: "two" }), "not signed by"],
    [`${open}.${createHmac("sha256", publicKey).update(open).digest("base64url")}`, "private key"],
  ]) {
    const { status, text } = await call(token, "GET", "/api/records");
    assert.deepEqual([status, text.includes(cause)], [401, true], text);
  }
  assert.equal((await call(issuer.token(issuer.person("ada")), "GET", "/api/records")).status, 403);
  assert.equal(await it.onus.head(), head);
  assert.equal((await call(issuer.token({ ...ada, aud: "onus-api" }), "GET", "/api/records")).status, 200);
});

test("groups give domains and actors, and a change is a person's, whose name is in no record", async () => {
  const ahead = Math.floor(Date.now() / 1000 + 20);
  const tom = issuer.token({ ...issuer.person("tom", ["treasury"]), iat: ahead });
  const ada = issuer.token(issuer.person("ada", ["platform"]));
  assert.equal(JSON.parse((await decide(tom)).text).decision, "ALLOW");
  assert.equal((await decide(tom, "governor")).status, 403);
  assert.equal((await call(tom, "GET", "/v1/models")).status, 200);

  const { tokens } = JSON.parse((await call(ada, "GET", "/api/tokens")).text);
  const [toms, adas] = ["tom", "ada"].map((who) => tokens.find(({ name }) => name === `${who}@example.com`));
  const revoke = (token) => call(token, "DELETE", `/api/tokens/${toms.id}`);
  assert.equal((await revoke(tom)).status, 403);
  assert.match((await revoke(it.onus.tokens.admin)).text, /a person/);
  assert.ok((await revoke(ada)).status < 300);
  assert.equal((await decide(tom)).status, 401);

  it.onus.run("export", "--bundle", "bundle");
  it.onus.run("audit", "bundle", "--keys", ".onus/public", "--instance-id", "console-test");
  const chain = readFileSync(`${it.onus.folder}/bundle/chain.jsonl`, "utf8");
  assert.ok(
    chain
      .split("\n")
      .find((line) => line.includes("token.revoke"))
      .includes(adas.principal),
  );
  assert.ok(!/example\.com|"tom"|"ada"/.test(chain));
});
