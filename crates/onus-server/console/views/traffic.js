// What the gateway's calls cost, and how their providers fared.

import { h } from "../lib/dom.js";
import { count, dollars, duration, percent, plural, words } from "../lib/format.js";
import { badge, card, code, empty, hint, link, meter, table, timeAgo } from "../widgets/display.js";

const ROUTES_SHOWN = 6;
/** The share of failed attempts from which a provider counts as degraded. */
const DEGRADED = 0.05;

/** @typedef {ReturnType<typeof provider>} Provider */

/** @param {Record<string, RouteUse>} routes */
export function spendCard(routes) {
  const charged = Object.entries(routes).filter(([, it]) => it.served || it.cost_nanousd || it.unpriced);
  const costs = charged
    .map(([name, it]) => ({ name, cost: it.cost_nanousd }))
    .sort((a, b) => b.cost - a.cost);
  if (!costs.length)
    return card("Spend by route", empty("Nothing spent", "Calls through the gateway are priced here."));
  const rest = costs.splice(ROUTES_SHOWN);
  if (rest.length)
    costs.push({
      name: plural(rest.length, "other route"),
      cost: rest.reduce((sum, it) => sum + it.cost, 0),
    });
  const most = Math.max(...costs.map(({ cost }) => cost));
  const unpriced = charged.reduce((sum, [, it]) => sum + it.unpriced, 0);
  return card(
    "Spend by route",
    h(
      "ul",
      "spend",
      costs.map(({ name, cost }) =>
        h("li", {}, h("span", {}, name), h("b", {}, dollars(cost)), meter(cost / most)),
      ),
    ),
    unpriced > 0 && hint(`These are lower bounds: no exact cost is known for ${plural(unpriced, "call")}.`),
  );
}

/** @param {Record<string, RouteUse>} routes @param {Routing} routing */
export function providersCard(routes, routing) {
  const configured = routing.routes.map((route) => route.candidate.provider_id);
  const names = [
    ...new Set([...configured, ...Object.keys(routes).map((route) => route.split("/")[0])]),
  ].sort();
  if (!names.length) {
    const advice = [
      "Add ",
      code("[providers.NAME]"),
      " and ",
      code("[[routes]]"),
      " to onus.toml to use the gateway.",
    ];
    return card("Providers", empty("No providers", advice));
  }
  return card(
    "Providers",
    table(
      names.map((name) => provider(name, routes)),
      [
        ["Provider", (it) => it.name, "lead"],
        ["Health", health],
        ["Attempts", (it) => count(it.attempts), "number"],
        ["Failed", (it) => (it.attempts ? percent(it.failed / it.attempts) : "–"), "number"],
        ["Mean time", (it) => (it.served ? duration(it.servedMs / it.served) : "–"), "number"],
        [
          "Last attempt",
          ({ last }) => (last ? link(`#/decisions/${last.seq}`, timeAgo(last.ts)) : "–"),
          "number",
        ],
      ],
    ),
  );
}

/** @param {string} name @param {Record<string, RouteUse>} routes */
function provider(name, routes) {
  const uses = Object.entries(routes).flatMap(([route, use]) => (route.startsWith(`${name}/`) ? [use] : []));
  /** @param {"served" | "failed" | "served_ms"} member */
  const sum = (member) => uses.reduce((all, use) => all + use[member], 0);
  const last = uses
    .flatMap((use) => use.last ?? [])
    .sort((a, b) => b.seq - a.seq || (a.failure ? 1 : -1))
    .at(0);
  const [served, failed] = [sum("served"), sum("failed")];
  return { name, served, failed, attempts: served + failed, servedMs: sum("served_ms"), last };
}

/** @param {Provider} provider */
function health({ last, failed, attempts }) {
  if (!last) return badge("plain", "Idle");
  if (last.failure) return [badge("bad", "Failing"), hint(words(last.failure))];
  return failed / attempts >= DEGRADED ? badge("warn", "Degraded") : badge("good", "Healthy");
}
