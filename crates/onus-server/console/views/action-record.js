// A tool call's verdict, and the records that follow any action: its review, its release and its result.

import { get, path, Refusal } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, plural } from "../lib/format.js";
import { maySeeReviews } from "../lib/roles.js";
import { card, code, digest, link, recordLink, verdictLine } from "../widgets/display.js";
import { argumentsCard } from "./arguments.js";
import { judgementView, policyForMaps } from "./judgement.js";
import { opinionsView, stateBadge } from "./review-state.js";

export const GATES = { gateway: "the gateway", mcp: "the MCP proxy" };

/** @type {Record<string, [Tone, string, string]>} */
const RESULTS = {
  ok: ["good", "Done", "The action did its work."],
  error: ["bad", "Failed", "The action ran, and said that it failed."],
  unknown: ["warn", "No answer", "The action may or may not have run."],
};

/** @param {ToolVerdict} verdict @param {Visit} visit @returns {Promise<Explanation>} */
export async function explainTool(verdict, visit) {
  const { gate, request, result } = verdict;
  const [headline, ...grounds] = judgementView(result, request, await policyForMaps(verdict, visit));
  return {
    body: [headline, !request.unreadable && argumentsCard(request.facts_input), grounds],
    facts: [
      ["Domain", request.domain_name],
      ["Policy", request.policy_version !== null && `version ${request.policy_version}`],
      ["Tool", request.action && code(request.action)],
      ["Actor", request.actor && code(request.actor)],
      ["Stopped at", GATES[gate]],
      ["In reply to", request.call !== undefined && recordLink(request.call)],
    ],
  };
}

/** @param {string} type @param {ActionStep} step @param {Session} session @returns {Explanation} */
export function explainStep(type, step, session) {
  return {
    body: stepView(type, step),
    facts: [
      ["Decision", recordLink(step.verdict.seq)],
      ["Review", step.review && reviewLink(step.review, session)],
      ["Left it", step.state && stateBadge(step.state)],
      ["Reviewers", step.reviewers?.join(", ")],
      ["Signed with", step.public_key && digest(step.public_key)],
      ["Result", step.result_sha256 && digest(step.result_sha256)],
    ],
  };
}

/** The review that the verdict with this hash opened, if it did. @param {string} hash @param {Visit} visit */
export async function reviewOf(hash, { session, signal }) {
  /** @type {Review | undefined} */
  const review = await get(path`reviews/rv_${hash.slice(0, 16)}`, signal).catch((error) => {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
  });
  return review && [h("p", {}, reviewLink(review.id, session)), stateBadge(review.state)];
}

/** @param {string} id @param {Session} session */
const reviewLink = (id, session) =>
  maySeeReviews(session) ? link(path`#/reviews/${id}`, code(id)) : code(id);

/** @param {string} type @param {ActionStep} step */
function stepView(type, step) {
  const { approvals = 1, expires_at = "", status = "unknown" } = step;
  switch (type) {
    case "approval_requested":
      return verdictLine(
        "warn",
        "A review was opened",
        `It needs ${plural(approvals, "approval")} by ${moment(expires_at)} UTC.`,
      );
    case "approval_decided":
      return card("Opinion", opinionsView([/** @type {GivenOpinion} */ (step)]));
    case "approval_expired":
      return verdictLine("plain", "The review expired", "It was not settled in time, which is a refusal.");
    case "executed":
      return verdictLine("info", "Let through", "This was recorded before the action could run.");
    default:
      return verdictLine(...RESULTS[status]);
  }
}
