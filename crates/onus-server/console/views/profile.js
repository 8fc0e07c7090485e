// The bench for a routing profile. Profiles live in onus.toml, so it ends in lines to paste.

import { path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { draftOf } from "../lib/drafts.js";
import { parseExactly } from "../lib/json.js";
import { words } from "../lib/format.js";
import { prettyJson, profileToml } from "../lib/notation.js";
import { action, field, form, outlet, snippet, tabs } from "../widgets/controls.js";
import { card, code, disclosure, hint } from "../widgets/display.js";
import { backtestPanel } from "./backtest.js";
import { comparePanel } from "./changes.js";
import { admitted, openDraft } from "./draft.js";
import { rankingView } from "./ranking.js";

const TRIAL = "routing/trial";
const NEEDS = ["tools", "vision", "json_mode"];

/** @param {string} name @param {Routing} routing @param {Session} session */
export function profileBench(name, { profiles, envelope }, session) {
  /** @param {string} term */
  const tidy = (term) => prettyJson(parseExactly(term));
  const draft = openDraft(draftOf(session, path`profiles/${name}`), tidy(profiles[name]), 0, (policy_ir) =>
    send("POST", TRIAL, { policy_ir }),
  );
  const others = Object.keys(profiles).filter((other) => other !== name);
  const compare = comparePanel(draft, () =>
    [name, ...others].map((each) => [`Profile ${each}`, tidy(profiles[each])]),
  );
  const output = outlet();
  async function lines() {
    const term = await draft.checked();
    const advice = hint(
      "Put these in place of the profile's table, then send the server SIGHUP or ",
      code("POST /api/routing/reload"),
      ".",
    );
    return draft.resultOf(term, snippet(profileToml(name, parseExactly(term))), advice);
  }
  return [
    card(
      [`Profile ${name}`, draft.marker],
      draft.view,
      h(
        "div",
        "row apart",
        hint("Profiles live in onus.toml, so the console cannot save one."),
        action("Show the lines to paste", output, lines, "primary"),
      ),
      output,
      disclosure("The host's envelope, which bounds every term", () => snippet(tidy(envelope))),
    ),
    tabs([
      ["Try", tryPanel(draft)],
      [
        "Backtest",
        backtestPanel("this profile's recorded rankings", draft, (term) => ({ term, replacing: name })),
      ],
      ["Compare", compare.view, compare.refresh],
    ]),
  ];
}

/** @param {import("./draft.js").Draft} draft */
function tryPanel(draft) {
  const boxes = NEEDS.map((value) => h("input", { type: "checkbox", value }));
  const [context, family] = [
    h("input", { type: "number", min: 1, placeholder: "Any" }),
    h("input", { placeholder: "Any" }),
  ];
  const fields = [
    h(
      "fieldset",
      "row",
      h("legend", {}, "The request needs"),
      boxes.map((box) => h("label", "check", box, words(box.value))),
    ),
    h("div", "pair", field("Least context, in tokens", context), field("Model family", family)),
  ];
  return form(fields, "Rank the routes", async () => {
    const requirements = {
      needs: boxes.filter((box) => box.checked).map((box) => box.value),
      min_context: context.valueAsNumber || undefined,
      model_family: family.value.trim() || undefined,
    };
    const policy_ir = draft.text();
    /** @type {Ranking | null} */
    const ranking = admitted(await send("POST", TRIAL, { policy_ir, requirements }));
    const caveat = hint("A trial sees no observed latency and no open breaker. A backtest does.");
    return ranking && draft.resultOf(policy_ir, rankingView(ranking), caveat);
  });
}
