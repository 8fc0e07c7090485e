import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { press, region, sees, seriousFindings, site, visit } from "./browser.js";

const it = site((onus) => {
  onus.environment.ONUS_DEFAULT_READER = "none";
  onus.addPayments();
  onus.tokens.shop = onus
    .run("token", "create", "--name", "shop", "--role", "caller", "--domain", "payments")
    .trim();
});
const marks = (page) => region(page, "The answer").getByRole("button").allTextContents();

test("each claim stands in its place, with its passage beside it", async (t) => {
  const page = await it.open(t, "shop", "check");
  await page
    .getByLabel("Answer", { exact: true })
    .fill("Hello! 🙂\n\nTreasury funds HHS. Treasury funds Brightwater Capital.");
  await press(page, "Check");
  await sees(page.getByRole("alert"), "Choose a domain");
  await page.getByLabel("Domain").selectOption("payments");
  await press(page, "Check");
  await sees(page, "Denied");
  const [first, second] = await marks(page);
  assert.equal(first, "Treasury funds HHS.verified");
  assert.match(second, /^Treasury funds Brightwater Capital\.[a-z]+$/);
  await sees(region(page, "Its grounds"), "Brightwater");

  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowLeft");
  await sees(region(page, "Its grounds"), "corpus/handbook.md, line 7");
  await sees(region(page, "Its grounds"), "Support: 1000");
  assert.deepEqual(await seriousFindings(page), []);
  await page.reload();
  await sees(page, "Denied");
  assert.deepEqual(await marks(page), [first, second]);
});

test("dropped files are the sources, and one that is damaged is named", async (t) => {
  const page = await it.open(t, "admin", "check");
  async function drop(files) {
    const dataTransfer = await page.evaluateHandle((all) => {
      const transfer = new DataTransfer();
      all.forEach(([name, bytes]) => transfer.items.add(new File([new Uint8Array(bytes)], name)));
      return transfer;
    }, files);
    await page.dispatchEvent(".drop", "drop", { dataTransfer });
    await press(page, "Check");
  }
  await page.getByLabel("Answer", { exact: true }).fill("The shop opens on Monday.");
  await drop([["scan.pdf", [1, 2, 3]]]);
  await sees(page.getByRole("alert"), "scan.pdf");

  const pdf = [
    ...readFileSync(new URL("../../crates/onus-documents/tests/samples/terms.pdf", import.meta.url)),
  ];
  await drop([
    ["Terms.PDF", pdf],
    ["hours.md", [...Buffer.from("\ufeffThe shop opens on Monday.\r\n")]],
  ]);
  await sees(page, "Allowed");
  await sees(region(page, "Its grounds"), "hours.md, line 1");
});

test("a check and a trial say when the sources have changed since the build", async (t) => {
  await it.onus.call("POST", "/api/domains/payments/sources", { files: { "new.md": "HHS funds NIH." } });
  const page = await it.open(t, "admin", "check");
  await page.getByLabel("Answer", { exact: true }).fill("HHS funds NIH.");
  await page.getByLabel("Domain").selectOption("payments");
  await press(page, "Check");
  await sees(page, "sources have changed since the last build");
  await visit(page, "policies/domain/payments");
  await page.getByLabel("Text").fill("HHS funds NIH.");
  await press(page, "Try the draft");
  await sees(page, "sources have changed since the last build");
});

test("a reloaded check has its passage and its emoji, and chosen files can be taken back", async (t) => {
  const [page, said] = [await it.open(t, "admin", "check"), "Ada runs the shop. 👨‍👩‍👧 ❤️"];
  await page.getByLabel("Answer", { exact: true }).fill(said);
  await page.getByLabel("Or a passage").fill("Ada runs the shop.");
  await page.getByLabel("Files").setInputFiles({ name: "scan.pdf", mimeType: "", buffer: Buffer.from("x") });
  await press(page, "Remove the chosen files");
  await press(page, "Check");
  await sees(page, "Checked against the passage.");
  await page.reload();
  await sees(region(page, "The answer"), "👨‍👩‍👧 ❤️");
  assert.equal(await page.getByLabel("Or a passage").inputValue(), "Ada runs the shop.");
});
