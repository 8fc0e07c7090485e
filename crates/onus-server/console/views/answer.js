// An answer with each claim marked in its place, and the chosen claim's grounds beside it.

import { fill, h, rove } from "../lib/dom.js";
import { card, hint, toneOf } from "../widgets/display.js";
import { revealed } from "../widgets/revealed.js";
import { claimWithGrounds } from "./judgement.js";

/** Where claims share words, the worst verdict shows. */
const WORST_FIRST = ["bad", "warn", "good", "plain"];

/** @param {string} text @param {Claim[]} claims */
export function answerView(text, claims) {
  const [characters, grounds] = [[...text], h("ol", { class: "claims", "aria-live": "polite" })];
  const edges = claims.flatMap(({ span }) => (span ? [span.start, span.end] : []));
  const cuts = [...new Set([0, ...edges, characters.length])].sort((a, b) => a - b);
  /** @type {{ mark: HTMLElement, own: Claim[] }[]} */
  const marks = [];

  /** @param {(typeof marks)[number]} chosen */
  function choose(chosen) {
    marks.forEach(({ mark }) => (mark.ariaPressed = String(mark === chosen.mark)));
    fill(grounds, chosen.own.map(claimWithGrounds));
  }

  const pieces = cuts.slice(1).map((end, index) => {
    const [start, piece] = [cuts[index], revealed(characters.slice(cuts[index], end).join(""))];
    const own = claims.filter(({ span }) => span && span.start <= start && end <= span.end).sort(byVerdict);
    if (!own.length) return piece;
    const verdict = h("small", {}, own[0].verdict.toLowerCase());
    const marked = {
      mark: h("span", { class: `marked ${toneOf(own[0].verdict)}`, role: "button" }, piece, verdict),
      own,
    };
    ["click", "focus"].forEach((event) => marked.mark.addEventListener(event, () => choose(marked)));
    marks.push(marked);
    return marked.mark;
  });

  const [worst] = marks.toSorted((one, other) => byVerdict(one.own[0], other.own[0]));
  if (!worst) return card("The answer", h("p", "answer", pieces));
  rove(
    marks.map(({ mark }) => mark),
    marks.indexOf(worst),
  );
  choose(worst);
  return h(
    "div",
    "columns even top",
    card(
      "The answer",
      h("p", "answer", pieces),
      hint("Choose a claim, or move between them with the arrow keys."),
    ),
    h("div", "beside", card("Its grounds", grounds)),
  );
}

/** @param {Claim} one @param {Claim} other */
const byVerdict = (one, other) =>
  WORST_FIRST.indexOf(toneOf(one.verdict)) - WORST_FIRST.indexOf(toneOf(other.verdict));
