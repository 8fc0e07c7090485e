// Two versions of a policy, line by line.

import { diffLines } from "../lib/diff.js";
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { parseExactly } from "../lib/json.js";
import { prettyJson } from "../lib/notation.js";
import { button, field, select } from "../widgets/controls.js";
import { empty, hint } from "../widgets/display.js";

/** How many unchanged lines stand on each side of a change. */
const CONTEXT = 3;

/** @param {string} before @param {string} after */
export function changesView(before, after) {
  if (before === after) return empty("No differences", "The two are the same, apart from any spacing.");
  const lines = diffLines(before, after);
  const isShown = lines.map((_, at) =>
    lines.slice(Math.max(at - CONTEXT, 0), at + CONTEXT + 1).some((it) => it.change !== "kept"),
  );
  const rows = lines.map(({ change, text }, at) => {
    if (!isShown[at]) return (at === 0 || isShown[at - 1]) && h("div", "gap", "⋯");
    return h(change === "added" ? "ins" : change === "removed" ? "del" : "div", {}, text);
  });
  const [added, removed] = ["added", "removed"].map(
    (change) => lines.filter((line) => line.change === change).length,
  );
  return [
    h("div", { class: "diff", tabindex: 0, role: "group", "aria-label": "Changes" }, rows),
    hint(`${plural(added, "line")} added, ${removed} removed.`),
  ];
}

/**
 * @param {import("./draft.js").Draft} draft
 * @param {() => [label: string, text: string][]} saved The one in force comes first.
 */
export function comparePanel(draft, saved) {
  const view = h("div", "stack");
  function refresh() {
    const versions = saved();
    const options = versions.map(
      ([label], index) => /** @type {[string, string]} */ ([String(index), label]),
    );
    const [from, to] = [select(options), select([["draft", "The draft"], ...options])];
    const changes = h("div", "stack");
    /** @param {string} choice */
    const textOf = (choice) => versions[Number(choice)]?.[1] ?? tidied(draft.text());
    const show = () => fill(changes, changesView(textOf(from.value), textOf(to.value)));
    const load = button("Load “From” into the draft", () => draft.replace(textOf(from.value)));
    fill(
      view,
      h("div", { class: "pair", onchange: show }, field("From", from), field("To", to)),
      changes,
      h("div", "row", load),
    );
    draft.watch(changes, show);
  }
  return { view, refresh };
}

/** A draft that is not JSON is compared as it stands. @param {string} text */
function tidied(text) {
  try {
    return prettyJson(parseExactly(text));
  } catch {
    return text;
  }
}
