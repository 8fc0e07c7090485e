// A recorded ranking, made again, with the call that followed it.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { prettyJson } from "../lib/notation.js";
import { code, failure, notice, verdictLine } from "../widgets/display.js";
import { callView } from "./call.js";
import { rankingView } from "./ranking.js";

const REPRODUCED = "Replayed just now from the recorded inputs, with the same result.";
const DIVERGED = "The recorded inputs now give another ranking, which is the one below. Run onus audit.";
const NO_OUTCOME = "The call has no outcome: it is in flight, a crash cut it off, or it was purged.";

/** @param {number} seq @param {RouteVerdict} verdict @param {Visit} visit @returns {Promise<Explanation>} */
export async function explainRoute(seq, verdict, visit) {
  const { request, result } = verdict;
  /** @param {Json | undefined} value */
  const json = (value) => Object.keys(value ?? {}).length > 0 && h("code", "text", prettyJson(value));
  return {
    body: await replayed(seq, verdict, visit).catch((error) => [headline(result), failure(error)]),
    facts: [
      ["Profile", request.profile],
      ["Fingerprint", code(result.policy_fingerprint)],
      ["Seed", JSON.stringify(request.seed)],
      ["Own term", request.policy_ir && h("code", "text", request.policy_ir)],
      ["Requires", json(request.requirements)],
      ["Narrowed to", json(request.narrowing)],
    ],
  };
}

/** @param {number} seq @param {RouteVerdict} verdict @param {Visit} visit */
async function replayed(seq, { request, result }, visit) {
  const { signal } = visit;
  /** @type {Recollection} */
  const again = await get(path`records/${seq}/ranking`, signal);
  /** @type {SignedRecord<CallOutcome> | null} */
  const outcome = again.outcome === null ? null : await get(path`records/${again.outcome}`, signal);
  return [
    headline(result, outcome?.payload),
    again.reproduced ? notice("good", REPRODUCED) : notice("bad", DIVERGED),
    outcome
      ? await callView(outcome.payload, visit)
      : request.call !== undefined && notice("info", NO_OUTCOME),
    rankingView(again),
  ];
}

/** @param {RouteVerdict["result"]} result @param {CallOutcome} [outcome] */
function headline({ ranked: [first], ranked_count, rejected_count }, outcome) {
  const summary = `${count(ranked_count)} ranked and ${count(rejected_count)} rejected.`;
  if (!first) return verdictLine("bad", "No route", summary);
  if (!outcome) return verdictLine("info", `${first} was ranked first`, summary);
  const order = outcome.served !== first && ` The first choice was ${first}.`;
  if (outcome.withheld)
    return verdictLine("warn", "Withheld", `A guard kept back the reply of ${outcome.served}. `, summary);
  if (outcome.stop === "interrupted")
    return verdictLine("bad", `The reply of ${outcome.served} broke off`, summary, order);
  if (outcome.stop !== "served") return verdictLine("bad", "Not served", summary, order);
  return verdictLine("info", `Served by ${outcome.served}`, summary, order);
}
