import assert from "node:assert/strict";
import { test } from "node:test";
import { press, region, rows, sees, site, visit } from "./browser.js";

const it = site();
const file = (name, content) => ({ name, mimeType: "text/plain", buffer: Buffer.from(content) });

test("every page of a new instance says what to do next", async (t) => {
  const page = await it.open(t, "admin");
  for (const advice of ["No decisions in this span", "No providers", "No publisher is set"])
    await sees(page, advice);
  const pages = {
    decisions: "No decisions yet",
    domains: "No domains yet",
    deployments: "Nothing is frozen",
    policies: "Profile default",
    nowhere: "no such page",
  };
  for (const [place, advice] of Object.entries(pages)) {
    await visit(page, place);
    await sees(page, advice);
  }
});

test("a domain is made, filled, built, frozen and deployed", async (t) => {
  const page = await it.open(t, "admin", "domains");
  await press(page, "New domain");
  await page.getByLabel("Name").fill("no/slash");
  await press(page, "Create");
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await page.getByLabel("Name").fill("harbour line");
  await press(page, "Create");
  await sees(page, "Not built");

  await page.getByLabel("Files to add").setInputFiles(file("old.txt", [0x41, 0xe9]));
  await press(page, "Upload");
  await sees(page, /old.txt.*UTF-8/);
  await page.getByLabel("Files to add").setInputFiles([file("a.md", "One."), file("a.md", "Another.")]);
  await press(page, "Upload");
  await sees(page, "Two files are named a.md");
  await page
    .getByLabel("Files to add")
    .setInputFiles([
      file("Fleet.MD", "\ufeffAcme operates the Petrel.\r\n"),
      file("ports.csv", "subject,relation,object\nAcme,based in,Oban\n"),
      file("curriculum.jsonl", '{"claim": "Acme is based in Oban.", "expected_verdict": "VERIFIED"}'),
    ]);
  await press(page, "Upload");
  await sees(page, "Stored 3 files");
  await press(page, "Build");
  await sees(page, "Read 2 facts from 2 sources");
  await press(page, "Test the curriculum");
  await sees(page, "1 of 1 expectation met");
  await page.getByLabel("Entity").fill("Petrel");
  await press(page, "Show its facts");
  await sees(region(page, "What it knows"), "Acme operates the Petrel.");

  await press(page, "Freeze");
  await page.getByRole("link", { name: "Deploy it" }).click();
  await press(page, "Deploy");
  await page.getByLabel("Name", { exact: true }).fill("live");
  await press(page.getByRole("dialog"), "Deploy");
  assert.equal((await rows(region(page, "Deployed")))[0][0], "live");
  const answer = await it.onus.call("POST", "/api/deployments/live/verify", {
    text: "Acme operates the Petrel.",
  });
  assert.equal(answer.result.decision, "ALLOW");

  await press(page, "Remove");
  await press(page.getByRole("dialog"), "Remove");
  await sees(page, "Nothing is deployed");
});
