// Why a text's claims, or an action that rests on them, came out as they did.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { valuesAt } from "../lib/facts.js";
import { capitalised, plural, words } from "../lib/format.js";
import { mayRead } from "../lib/roles.js";
import {
  card,
  code,
  disclosure,
  hint,
  notice,
  outcomeBadge,
  toneOf,
  verdictLine,
} from "../widgets/display.js";
import { hasHidden, revealed } from "../widgets/revealed.js";
import { comparisonView, expectationsView } from "./comparison.js";
import { mapView } from "./map.js";

const REASONS_SHOWN = 5;
const HEADLINES = { ALLOW: "Allowed", REVIEW: "Needs review", DENY: "Denied" };
const DEMOTIONS = new Map([
  ["contradicted", "A source says otherwise."],
  ["sources_conflict", "One source asserts this and another denies it."],
  ["relation_unasserted", "No source asserts or denies this."],
  ["claim_unparsed", "Not all of this could be read."],
  ["claim_masked", "Part of this was masked, so it cannot be verified."],
  ["unknown_entity", "It has a name that no source knows."],
  ["out_of_scope", "The sources say this only of a case that it does not name."],
  ["wrong_citation", "It cites a source that does not support it."],
  ["unknown_link", "It links to an address that no source gives."],
]);

/**
 * The outcome comes first, and then its grounds.
 * @param {Judgement} result
 * @param {Question} question
 * @param {Policy} [policy] For the polygons of geographic facts.
 * @param {Child[]} [marks] What stands under each claim.
 */
export function judgementView(result, question, policy, marks = []) {
  const { decision, authority, evaluation, computed_facts: computed = [] } = result;
  const claims = result.claims ?? result.evidence?.claims ?? [];
  const skipped = result.skipped ?? result.evidence?.skipped ?? [];
  return [
    verdictLine(toneOf(decision), HEADLINES[decision], reasons(result, claims)),
    result.substrate_identity_mismatch &&
      notice(
        "bad",
        "The deployment stated another identity than its own, so nothing that it said was taken.",
      ),
    evaluation?.replay && card("Compared with the original", comparisonView(evaluation.replay)),
    evaluation?.expectations && card("Expectations", expectationsView(evaluation.expectations)),
    claims.length > 0 &&
      card(
        "Claims",
        h(
          "ol",
          "claims",
          claims.map((claim, index) => claimView(claim, grounds(claim), marks[index])),
        ),
      ),
    skipped.length > 0 && card("Parts that assert nothing", h("ul", {}, skipped.map(skippedView))),
    computed.length > 0 &&
      card(
        "Computed facts",
        h(
          "ol",
          "claims",
          computed.map((fact) =>
            claimView(fact, fact.provenance && computation(fact.provenance, question, policy)),
          ),
        ),
      ),
    authority &&
      card(
        ["Authority", outcomeBadge(authority.decision)],
        h("p", {}, revealed(`${capitalised(authority.detail)}.`)),
        authority.rule && hint("Rule ", code(authority.rule), authority.reason && `: ${authority.reason}`),
      ),
  ];
}

/** The policy of a verdict that has a map to draw, if it may be read. @param {ClaimsVerdict | ToolVerdict} verdict @param {Visit} visit */
export async function policyForMaps({ result, read }, { session, signal }) {
  const isGeographic = result.computed_facts?.some((fact) => fact.provenance?.function.startsWith("geo."));
  /** @type {SignedRecord<{ content: Policy }> | undefined} */
  const loaded =
    isGeographic && mayRead(session) ? await get(path`inputs/${read.policy}`, signal) : undefined;
  return loaded?.payload.content;
}

/** @param {Judgement} result @param {Claim[]} claims */
function reasons({ decision, reasons }, claims) {
  if (!reasons) {
    const alike = claims.filter((claim) => claim.policy.disposition === decision).length;
    return claims.length
      ? `${alike} of ${plural(claims.length, "claim")} ${HEADLINES[decision].toLowerCase()}.`
      : "The text makes no claim.";
  }
  const decisive = reasons.filter((reason) => reason.decision === decision);
  const items = decisive.map(({ reason, claim }) =>
    h(
      "li",
      {},
      claim && [h("q", {}, revealed(claim)), " "],
      h("span", claim ? "muted" : "", revealed(capitalised(reason))),
    ),
  );
  const rest = items.splice(REASONS_SHOWN);
  if (!items.length)
    return `${claims.length ? "Every claim is allowed, and the" : "The"} conditions for the action are met.`;
  return [h("ul", {}, items), rest.length > 0 && disclosure(`${rest.length} more`, () => h("ul", {}, rest))];
}

/** @param {Claim} claim */
export const claimWithGrounds = (claim) => claimView(claim, grounds(claim));

/** @param {Claim} claim @param {Child} basis @param {Child} [mark] */
function claimView({ claim, verdict, unaccounted, policy }, basis, mark) {
  const rules = policy.matched_rules.map(({ id, type, action, reason }) =>
    h("li", {}, outcomeBadge(action), h("span", {}, "Rule ", code(id), ": ", reason ?? words(type))),
  );
  const byVerdict = h(
    "li",
    {},
    outcomeBadge(policy.default_disposition),
    h("span", "muted", `for a claim that is ${verdict.toLowerCase()}`),
  );
  return h(
    "li",
    `claim ${toneOf(verdict)}`,
    h(
      "div",
      "stack tight",
      h("div", "verdict-word", verdict),
      h("p", "claim-text", underlined(claim, unaccounted)),
      unaccounted.length > 0 && hint(`Not in the nearest source: ${unaccounted.join(", ")}`),
    ),
    h("div", "stack tight", basis),
    h("ul", { class: "rules", "aria-label": "What the policy made of it" }, byVerdict, rules),
    mark,
  );
}

/** @param {Skipped} part */
function skippedView({ text, kind, matched_rules }) {
  const rules = matched_rules.map(({ id, action }) => [" ", outcomeBadge(action), " Rule ", code(id)]);
  return h("li", {}, h("span", "muted", `${capitalised(kind)}: `), h("q", {}, revealed(text)), rules);
}

/** @param {Claim} claim */
function grounds({ demotion_reason, sources, support }) {
  const quotes = sources.map(({ file, line, place, sentence }) =>
    h(
      "figure",
      "source",
      h("blockquote", {}, h("mark", {}, revealed(sentence))),
      h("figcaption", {}, `${file}, ${place ?? `line ${line}`}`),
    ),
  );
  return [
    demotion_reason && h("p", "muted", DEMOTIONS.get(demotion_reason) ?? words(demotion_reason)),
    quotes,
    support !== undefined && hint(`Support: ${support} of 1000.`),
  ];
}

/** @param {Provenance} provenance @param {Question} question @param {Policy} [policy] */
function computation({ id, function: name, input, error, total }, { facts_input }, policy) {
  const applied = h("p", "muted", code(name), " of ", code(input));
  if (error) return [applied, h("p", {}, revealed(error))];
  const values = valuesAt(facts_input, input);
  if (!name.startsWith("geo.") || !values.length) {
    const given = values.length ? code(values.map((it) => JSON.stringify(it)).join(", ")) : "not given";
    return [
      applied,
      h("p", {}, code(input), " is ", given),
      total && h("p", {}, "With it, the total is ", code(total)),
    ];
  }
  // The function was applied, so its points and polygons are well formed.
  const names = policy?.computed_facts?.find((fact) => fact.id === id)?.data ?? [];
  const zones = names.map((zone) => ({ name: zone, corners: /** @type {Point[]} */ (policy?.data?.[zone]) }));
  return [
    applied,
    values.map((points) => mapView(/** @type {Point[]} */ (points), zones, name)),
    !policy && hint("The polygons are part of the policy, which only admins and auditors can read."),
  ];
}

/** @param {string} text @param {string[]} unaccounted */
function underlined(text, unaccounted) {
  const wanted = new Set(unaccounted.flatMap((phrase) => phrase.toLowerCase().split(/\s+/)));
  if (!wanted.size || hasHidden(text)) return revealed(text);
  const segments = [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)];
  return segments.map(({ segment }) => (wanted.has(segment.toLowerCase()) ? h("u", {}, segment) : segment));
}
