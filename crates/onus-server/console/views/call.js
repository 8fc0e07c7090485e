// What a gateway call did with its ranking.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised, count, dollars, duration, words } from "../lib/format.js";
import { mayRead } from "../lib/roles.js";
import { badge, card, hint, notice, outcomeBadge, recordLink } from "../widgets/display.js";

/** @type {Record<string, Tone | undefined>} */
const TONES = { served: "good", failed: "bad", interrupted: "bad", stopped: "warn" };

/** @param {CallOutcome} outcome @param {Visit} visit */
export async function callView(outcome, visit) {
  const { attempts, stop, cost_nanousd, cost_bounds_nanousd, guards = [], tool_verdicts, withheld } = outcome;
  const cost = cost_nanousd === null ? bounded(cost_bounds_nanousd) : dollars(cost_nanousd);
  const ending = withheld
    ? badge("warn", "Withheld")
    : badge(stop === "served" ? "good" : "bad", capitalised(words(stop ?? "unfinished")));
  const checks = guards.map(async ({ guard, decision, record }) =>
    h(
      "p",
      "row",
      `Guard ${guard.domain}${guard.mode === "shadow" ? ", in shadow" : ""}`,
      decision ? outcomeBadge(decision) : badge("plain", "Unchecked"),
      record !== null && (await guardLink(record, visit)),
    ),
  );
  return card(
    ["Attempts", h("div", "row", h("span", "muted", cost), ending)],
    attempts.length ? h("ol", "steps", attempts.map(attemptView)) : hint("No provider was called."),
    await Promise.all(checks),
    tool_verdicts && h("p", "row", "Tool calls", tool_verdicts.map(recordLink)),
    withheld && notice("warn", "A guard withheld the answer from the caller."),
  );
}

/** A guard's verdict can hold a withheld reply, or a domain's sources. @param {number} seq @param {Visit} visit */
async function guardLink(seq, { session, signal }) {
  const isReadable = mayRead(session) || (await get(path`records/${seq}`, signal).catch(() => false));
  return isReadable
    ? recordLink(seq)
    : h("span", "hint", `Only an admin or an auditor can read its record, #${count(seq)}.`);
}

/** @param {CallOutcome["cost_bounds_nanousd"]} bounds */
function bounded({ at_least, at_most } = { at_least: 0, at_most: null }) {
  if (at_most !== null) return `Between ${dollars(at_least)} and ${dollars(at_most)}`;
  return at_least ? `At least ${dollars(at_least)}` : "Cost unknown";
}

/** @param {CallOutcome["attempts"][number]} attempt */
function attemptView({ route, ending, reason, status, backoff_ms, elapsed_ms, usage, adapted }) {
  const input = usage ? usage.input + usage.cache_read + usage.cache_write + (usage.cache_write_1h ?? 0) : 0;
  const details = [
    capitalised(ending) + (reason ? `: ${words(reason)}` : ""),
    status && `HTTP ${status}`,
    duration(elapsed_ms) + (backoff_ms ? ` after a wait of ${duration(backoff_ms)}` : ""),
    usage && `${count(input)} tokens in, ${count(usage.output)} out${usage.estimated ? ", estimated" : ""}`,
    adapted && `adapted: ${adapted.map(words).join(", ")}`,
  ];
  return h("li", TONES[ending] ?? "plain", h("h3", {}, route), hint(details.filter(Boolean).join(" · ")));
}
