// How far a review has come, and what its reviewers said.

import { h } from "../lib/dom.js";
import { capitalised, duration, moment } from "../lib/format.js";
import { badge, hint, verdictLine } from "../widgets/display.js";
import { revealed } from "../widgets/revealed.js";

/** @type {Record<ReviewState, Tone>} */
const TONES = { open: "warn", approved: "good", rejected: "bad", expired: "plain" };

/** @param {ReviewState} state */
export const stateBadge = (state) => badge(TONES[state], capitalised(state));

/** @param {Review} review */
export const approvalsOf = ({ opinions, approvals }) =>
  `${opinions.filter(({ outcome }) => outcome === "approved").length} of ${approvals}`;

/** By this computer's clock. The server's decides. @param {Review} review */
export function timeLeft({ expires_at }) {
  const left = Math.max(Math.floor((Date.parse(expires_at) - Date.now()) / 1e3), 0);
  return h(
    "time",
    { datetime: expires_at, title: `${moment(expires_at)} UTC` },
    left ? duration(left * 1e3) : "no time",
  );
}

/** @param {Review} review */
export function stateLine(review) {
  const { state, why, opinions } = review;
  const by = opinions.filter(({ outcome }) => outcome === state).map(({ reviewer }) => reviewer);
  const headline = { open: "Waiting for review", expired: "Expired" }[String(state)];
  return verdictLine(
    TONES[state],
    headline ?? `${capitalised(state)} by ${new Intl.ListFormat("en").format(by)}`,
    h("p", {}, state === "open" ? "Held because " : "It was held because ", revealed(why), "."),
    h("p", "muted", consequence(review)),
  );
}

/** @param {Review} review */
function consequence(review) {
  const { state, action, executed, use_by, expires_at } = review;
  if (state === "open") return [`Approvals: ${approvalsOf(review)}, with `, timeLeft(review), " left."];
  if (state === "expired") return `It was not settled by ${moment(expires_at)} UTC, so it is refused.`;
  if (!use_by) return "It is refused.";
  if (executed !== null) return "The approval has been used.";
  if (!action) return null;
  return Date.parse(use_by) > Date.now()
    ? `The approval can be used once, until ${moment(use_by)} UTC.`
    : `The approval was not used by ${moment(use_by)} UTC, and has lapsed.`;
}

/** @param {GivenOpinion[]} opinions */
export function opinionsView(opinions) {
  const items = opinions.map(({ reviewer, outcome, reason, claims }) =>
    h(
      "li",
      TONES[outcome],
      h("h3", {}, `${reviewer} ${outcome}`),
      h("p", "prose", revealed(reason)),
      claims.map(({ claim, supported }) =>
        hint(`Claim ${claim + 1} is ${supported ? "" : "not "}supported.`),
      ),
    ),
  );
  return items.length ? h("ol", "steps", items) : hint("Nobody has approved or rejected it.");
}
