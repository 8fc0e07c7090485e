// One record: for a decision, why it came out as it did.

import { get, path, Refusal, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, moment, words } from "../lib/format.js";
import { prettyJson } from "../lib/notation.js";
import { mayRead } from "../lib/roles.js";
import { explainStep, explainTool, reviewOf } from "../views/action-record.js";
import { callView } from "../views/call.js";
import { explainClaims } from "../views/claims-record.js";
import { explainRoute } from "../views/route-record.js";
import { snippet } from "../widgets/controls.js";
import {
  card,
  digest,
  disclosure,
  heading,
  link,
  notice,
  properties,
  recordLink,
} from "../widgets/display.js";
import { kindOf, lastSearch } from "./decisions.js";

/** @type {Page} */
export async function recordPage(visit) {
  const [seq] = visit.parts;
  if (!/^\d{1,15}$/.test(seq)) throw new Refusal(404, "a record is named by its number");
  /** @type {SignedRecord<ClaimsVerdict | ToolVerdict | RouteVerdict | null>} */
  const record = await get(path`records/${seq}`, visit.signal);
  const { payload } = record;
  const isHeld =
    record.type === "verdict" &&
    payload?.capability !== "routing.route" &&
    payload?.result.decision === "REVIEW";
  const [{ body, facts, actions }, caller, review] = await Promise.all([
    explain(record, visit),
    payload?.caller && nameOf(payload.caller, visit),
    isHeld && reviewOf(record.hash, visit),
  ]);
  const read = Object.entries(payload?.read ?? {});
  return [
    link(lastSearch, "← Decisions"),
    heading(
      `${kindOf(record.type, payload?.capability)} #${count(record.seq)}`,
      `Signed ${moment(record.ts)} UTC`,
      actions,
    ),
    h(
      "div",
      "columns top",
      h("div", "stack wide", body),
      h(
        "div",
        "stack wide",
        facts && card("Request", properties([["Review", review], ...facts])),
        card(
          "Proof",
          properties([
            ["Hash", digest(record.hash)],
            ["Follows", digest(record.prev_hash)],
            ["Key", digest(record.key_id)],
            [
              "Caller",
              payload?.caller && [
                caller,
                digest(payload.caller),
                h("p", {}, link(withQuery("#/decisions", { caller: payload.caller }), "Their decisions")),
              ],
            ],
            ["Mode", record.mode],
            ...read.map(([name, it]) => /** @type {[string, Child]} */ ([`Read ${words(name)}`, digest(it)])),
          ]),
        ),
      ),
    ),
    disclosure("The record as JSON", () => snippet(prettyJson(record))),
  ];
}

/**
 * @param {SignedRecord<ClaimsVerdict | ToolVerdict | RouteVerdict | null>} record
 * @param {Visit} visit
 * @returns {Promise<Explanation>}
 */
async function explain({ seq, type, payload }, visit) {
  if (!payload)
    return { body: notice("info", "This record's payload was purged. Its hash and signature remain.") };
  if (type === "verdict") {
    if (payload.capability === "routing.route") return explainRoute(seq, payload, visit);
    return "gate" in payload ? explainTool(payload, visit) : explainClaims(seq, payload, visit);
  }
  if ("verdict" in payload) return explainStep(type, /** @type {ActionStep} */ (payload), visit.session);
  if (type === "execution_result") {
    const outcome = /** @type {CallOutcome} */ (/** @type {unknown} */ (payload));
    return { body: await callView(outcome, visit), facts: [["Ranking", recordLink(outcome.call)]] };
  }
  const members = Object.entries(payload).filter(([name]) => !name.startsWith("_"));
  return { body: card("Payload", snippet(prettyJson(Object.fromEntries(members)))) };
}

/** The name of the caller's token, unless it has none or was erased. @param {string} principal @param {Visit} visit */
async function nameOf(principal, { session, signal }) {
  /** @type {{ tokens: Token[] }} */
  const { tokens } = mayRead(session) ? await get("tokens", signal) : { tokens: [session.token] };
  return tokens.find((token) => token.principal === principal)?.name;
}
