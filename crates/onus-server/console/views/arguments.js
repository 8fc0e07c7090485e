// An action's arguments, in full. No value is cut short or scrolls, since what matters may be at its end.

import { h } from "../lib/dom.js";
import { leaves } from "../lib/facts.js";
import { count, plural } from "../lib/format.js";
import { button } from "../widgets/controls.js";
import { card, code, hint, notice } from "../widgets/display.js";
import { hasHidden, revealed } from "../widgets/revealed.js";

/** How many values are drawn at a time. A call can have far more than a page can hold. */
const BATCH = 1000;
const LONG = 200;
const RIGHT_TO_LEFT = /((?:(?=[\p{L}\p{M}])[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc] ?)+(?<! ))/u;

/** @param {Json} [facts] */
export function argumentsCard(facts = null) {
  const all = [...leaves(facts)];
  if (!all.length) return card("Arguments", hint("There are none."));
  const [list, unseen] = [h("dl", "arguments"), h("span")];
  const more = notice("warn", unseen, button("Show more", draw, "link"));
  function draw() {
    list.append(...all.slice(list.childElementCount, list.childElementCount + BATCH).map(argument));
    unseen.textContent = `${count(list.childElementCount)} of ${plural(all.length, "value")} are shown. `;
    more.hidden = list.childElementCount === all.length;
  }
  draw();
  const texts = all.flat().filter((it) => typeof it === "string");
  return card(
    "Arguments",
    texts.some(hasHidden) &&
      notice(
        "warn",
        "Some characters are invisible, reorder the text or mix alphabets. Their code points are shown.",
      ),
    list,
    more,
    texts.some((text) => text.includes("[masked:")) && hint("What is masked cannot be shown here."),
  );
}

/** @param {[string, Json]} leaf */
function argument([place, value]) {
  const shown =
    typeof value === "string"
      ? [
          h("code", "string", h("span", {}, inOrder(value))),
          value.length > LONG && hint(plural([...value].length, "character")),
        ]
      : code(JSON.stringify(value));
  return h("div", {}, h("dt", {}, code(place)), h("dd", {}, shown));
}

/** Hebrew or Arabic words would otherwise turn the numbers after them round. @param {string} text */
function inOrder(text) {
  return text.split(RIGHT_TO_LEFT).map((part, index) => (index % 2 ? h("bdi", {}, part) : revealed(part)));
}
