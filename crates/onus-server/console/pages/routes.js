// The gateway's routes, as this server finds them now.

import { get, send, withQuery } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { duration, percent, plural, words } from "../lib/format.js";
import { repeat } from "../lib/repeat.js";
import { mayChange } from "../lib/roles.js";
import { action, outlet } from "../widgets/controls.js";
import { badge, card, code, empty, failure, heading, hint, link, notice, table } from "../widgets/display.js";

const REFRESH_MS = 3000;

/** @type {Page} */
export async function routesPage({ session, signal }) {
  const [listing, output, problems, isAdmin] = [h("div"), outlet(), outlet(), mayChange(session)];

  async function refresh() {
    /** @type {{ routes: RouteHealth[] }} */
    const { routes } = await get("routing/health", signal);
    const controls = () => [...listing.querySelectorAll("a, button")];
    const focused = controls().findIndex((it) => it === document.activeElement);
    refill(
      listing,
      routes.length
        ? table(routes, [
            [
              "Route",
              ({ route }) => link(withQuery("#/decisions", { failure: "any", text: route }), route),
              "lead",
            ],
            ["State", stateOf],
            ["Latency", (it) => (it.latency_ms === null ? "–" : duration(it.latency_ms)), "number"],
            ["Success", (it) => (it.success_rate === null ? "–" : percent(it.success_rate)), "number"],
            [
              "",
              ({ route }) =>
                isAdmin &&
                h(
                  "div",
                  "row",
                  action("Try", output, () => check(route)),
                  action("Reset", output, () => reset(route)),
                ),
              "fit",
            ],
          ])
        : empty("No routes", [
            "Add ",
            code("[providers.NAME]"),
            " and ",
            code("[[routes]]"),
            " to onus.toml, and reload.",
          ]),
    );
    /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus({ preventScroll: true });
  }

  /** @param {string} route */
  async function check(route) {
    /** @type {{ routes: Probed[] }} */
    const { routes } = await send("POST", "routing/check", { route });
    return routes.map(({ endpoint, ok, elapsed_ms, reason, detail }) =>
      notice(
        ok ? "good" : "bad",
        `${route}, ${endpoint}: ${ok ? `served in ${duration(elapsed_ms)}` : words(reason ?? "")}. `,
        detail,
      ),
    );
  }

  /** @param {string} route */
  async function reset(route) {
    await send("POST", "routing/reset", { route }).then(refresh);
    return notice("good", `This server holds nothing against ${route} now.`);
  }

  async function reload() {
    /** @type {{ routes: number }} */
    const { routes } = await send("POST", "routing/reload", {});
    await refresh();
    return notice("good", `Read ${plural(routes, "route")} from the settings.`);
  }

  await refresh();
  repeat(REFRESH_MS, signal, () =>
    refresh()
      .then(() => null, failure)
      .then((it) => refill(problems, it)),
  );
  return [
    heading(
      "Routes",
      "What this server has seen since it started. Each replica has its own view.",
      isAdmin && action("Reload the settings", output, reload),
    ),
    problems,
    output,
    card(
      "Health",
      listing,
      hint(
        "A route's name opens its failed calls.",
        isAdmin && " Trying one sends it a few tokens, which its provider charges for.",
      ),
    ),
  ];
}

/** @param {RouteHealth} health */
function stateOf({ breaker_seconds, disabled_seconds, paused_seconds, tokens_held, success_rate }) {
  /** @type {[string, number | null][]} */
  const marks = [
    ["Breaker open", breaker_seconds],
    ["Disabled", disabled_seconds],
    ["Paused", paused_seconds],
  ];
  const held = marks.flatMap(([name, left]) =>
    left ? [badge("bad", name), hint(`for ${duration(left * 1000)}`)] : [],
  );
  const usual =
    success_rate === null
      ? badge("plain", "Not used yet")
      : success_rate < 0.9
        ? badge("warn", "Has failed lately")
        : badge("good", "Healthy");
  return [
    held.length ? held : usual,
    tokens_held > 0 && hint(`held against ${plural(tokens_held, "token")} alone`),
  ];
}
