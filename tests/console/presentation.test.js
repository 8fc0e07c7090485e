// What holds on every page, with names and texts that are both markup and too long for their place.

import assert from "node:assert/strict";
import { test } from "node:test";
import { press, region, sees, seriousFindings, site, visit } from "./browser.js";

const MARKUP = "<img src=x onerror=alert(1) class=injected>";
const LONG = "W".repeat(36);
/** Each page, and whether it shows any of those names. */
const places = new Map([
  ["overview", true],
  ["decisions", true],
  ["policies", true],
  ["domains", true],
  ["domains/payments", false],
  ["deployments", false],
  ["export", false],
  ["check", false],
  ["routes", true],
  ["access", true],
]);

const it = site(
  async (onus) => {
    onus.addPayments((policy) => {
      policy.name = MARKUP;
      policy.rules.push({
        id: MARKUP,
        type: "text_contains",
        phrases: ["img"],
        action: "deny",
        reason: MARKUP + LONG,
      });
      policy.data[MARKUP] = policy.data.FLOOD;
      Object.assign(policy.computed_facts[1], { data: [MARKUP], claim: MARKUP });
    });
    await onus.addRoutes(MARKUP + LONG);
    onus.configure(`[profiles."${MARKUP}"]\nscorer = ["field", "price_in"]`);
  },
  async (onus) => {
    await onus.call("POST", "/api/domains", { name: LONG, description: MARKUP });
    const text = `Treasury funds ${MARKUP} ${LONG}${LONG}.`;
    await onus.call("POST", "/api/evaluate", { text, sources: [{ name: MARKUP, text }] });
    places.set(`decisions/${await onus.head()}`, true).set(`check?record=${await onus.head()}`, true);
    await onus.call("POST", "/api/tokens", { name: MARKUP + LONG, role: "caller", actors: [MARKUP + LONG] });
    const seq = await onus.decide(text, {
      action: "send_courier",
      actor: MARKUP,
      facts_input: { path: [[49, 7]] },
    });
    places.set(`decisions/${seq}`, true).set(`decisions/${await onus.chat()}`, true);
    places.set(`policies/profile/${encodeURIComponent(MARKUP)}`, true).set("decisions?kind=any", true);
    const call = await onus.callTool(
      MARKUP + LONG,
      JSON.stringify({ [MARKUP + LONG]: [`${MARKUP}\u202e${LONG.repeat(9)}`] }),
    );
    const review = `rv_${call.hash.slice(0, 16)}`;
    places.set(`decisions/${call.seq}`, true).set("reviews", true).set(`reviews/${review}`, true);
    onus.run("reviewer", "add", LONG, "--key", "key");
    const { hash } = await onus.callTool("pay", "{}");
    onus.run("review", "reject", `rv_${hash.slice(0, 16)}`, "--key", "key", "--reason", MARKUP + LONG);
    places.set(`reviews/rv_${hash.slice(0, 16)}`, true);
  },
);

async function eachPlace(page, check) {
  for (const [place, hasMarkup] of places) {
    await visit(page, place);
    await check(place, hasMarkup);
  }
}

test("markup in a claim, a policy or a model's name stays text", async (t) => {
  const page = await it.open(t, "admin");
  await eachPlace(page, async (place, hasMarkup) => {
    assert.equal((await page.getByRole("main").textContent()).includes(MARKUP), hasMarkup, place);
    assert.equal(await page.locator(".injected").count(), 0, place);
  });
});

test("the content security policy stops markup and inline script even if the page tried them", async () => {
  const page = await it.browser.newPage();
  const headers = (await page.goto(it.onus.url)).headers();
  assert.match(
    headers["content-security-policy"],
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  await assert.rejects(
    page.evaluate((markup) => (document.body.innerHTML = markup), MARKUP),
    /TrustedHTML/,
  );
  await assert.rejects(page.addScriptTag({ content: "document.title = 'ran'" }));
  assert.notEqual(await page.title(), "ran");
  assert.equal((await fetch(it.onus.url, { headers: { "if-none-match": headers.etag } })).status, 304);
  await page.close();
});

for (const [width, colorScheme] of [
  [400, "light"],
  [1280, "dark"],
]) {
  test(`at ${width} pixels, ${colorScheme}, nothing sticks out, every control has a name, and text can be read`, async (t) => {
    const page = await it.open(t, "admin", "", { viewport: { width, height: 800 }, colorScheme });
    await eachPlace(page, async (place) => {
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, place);
      assert.doesNotMatch(
        await page.locator("body").ariaSnapshot(),
        /^ *- (button|link|textbox|combobox|checkbox):?$/m,
        place,
      );
      assert.deepEqual(await page.evaluate(faintTexts), [], place);
      assert.deepEqual(await seriousFindings(page), [], place);
    });
  });
}

test("a decision is found, opened and replayed, and a policy tried, by keyboard alone", async (t) => {
  const page = await it.open(t, "admin");
  const focused = () =>
    page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  async function tabTo(name, key = "Tab") {
    for (let presses = 0; !name.test(await focused()); presses++) {
      assert.ok(presses < 60, `${name} cannot be reached`);
      await page.keyboard.press(key);
    }
  }
  async function follow(name, title, key) {
    await tabTo(name, key);
    assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), "solid");
    await page.keyboard.press("Enter");
    await page.locator("h1:focus", { hasText: title }).waitFor();
  }

  await tabTo(/UTC: /);
  const newest = await focused();
  await page.keyboard.press("ArrowLeft");
  assert.ok((await focused()) < newest);
  await follow(/^Decisions$/, "Decisions", "Shift+Tab");
  await tabTo(/^Outcome$/);
  await page.keyboard.press("d");
  await page.waitForFunction(() => location.hash.includes("DENY") && !document.querySelector("[aria-busy]"));
  await follow(/^#\d+$/, "Action");
  await tabTo(/^Replay$/);
  await page.keyboard.press("Space");
  await sees(page, "Identical");

  await follow(/^Policies$/, "Policies", "Shift+Tab");
  await tabTo(/^Draft$/);
  await tabTo(/^Text$/);
  await page.keyboard.type("Treasury funds HHS.");
  await tabTo(/^Try the draft$/);
  await page.keyboard.press("Enter");
  await sees(region(page, "Claims"), "VERIFIED");
  await tabTo(/^Try$/, "Shift+Tab");
  await page.keyboard.press("End");
  await page.keyboard.press("Enter");
  await sees(page, "No differences");
});

test("each dialog, a refusal and the sign-in fit a phone, and axe finds nothing serious in them", async (t) => {
  const page = await it.open(t, "admin", "", { viewport: { width: 360, height: 640 } });
  async function check(what) {
    const widest = () =>
      [...document.querySelectorAll("html, dialog")].map((it) => it.scrollWidth - it.clientWidth);
    assert.equal(Math.max(...(await page.evaluate(widest))), 0, what);
    assert.deepEqual(await seriousFindings(page), [], what);
  }
  for (const [place, ...buttons] of [
    ["domains", "New domain"],
    ["domains/payments", "Delete", "Replace", "Remove", "corpus/handbook.md"],
    ["access", "New token", "Revoke", "Add a key"],
  ]) {
    await visit(page, place);
    for (const name of buttons) {
      await page.getByRole("button", { name, exact: true }).first().click();
      await page.locator("dialog :is(form, pre)").waitFor();
      await check(name);
      await page.keyboard.press("Escape");
    }
  }
  await visit(page, "domains/absent");
  await check("a refusal");
  await press(page, "Sign out");
  await check("the sign-in");
});

test("a dialog closes on Escape, and gives the focus back", async (t) => {
  const page = await it.open(t, "admin", "domains");
  await press(page, "New domain");
  await page.locator("dialog input:focus").waitFor();
  await page.keyboard.press("Escape");
  await page.locator("button:focus", { hasText: "New domain" }).waitFor();
});

/** Runs in the page. The texts whose contrast with what is behind them is under WCAG's 4.5. */
function faintTexts() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) Object.assign(canvas, { fillStyle: colour }).fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(
      (it) => ((it / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const hasText = (element) =>
    [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  const elements = [...document.querySelectorAll(".shell :not(svg *)")].filter(
    (it) => hasText(it) && it.checkVisibility(),
  );
  return elements.flatMap((element) => {
    const [back, front] = [luminance(behind(element)), luminance([getComputedStyle(element).color])];
    return Math.max(back / front, front / back) < 4.5 ? [element.textContent] : [];
  });
}
