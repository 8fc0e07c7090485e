import { remember } from "../lib/address.js";
import { get, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, dollars, percent, plural } from "../lib/format.js";
import { chainCard } from "../views/chain.js";
import { outcomesChart, total } from "../views/chart.js";
import { providersCard, spendCard } from "../views/traffic.js";
import { button, snippet } from "../widgets/controls.js";
import { card, empty, failure, heading, notice } from "../widgets/display.js";

const REFRESH_MS = 10_000;
const COUNTING_MS = 500;
const SPANS = new Map([
  ["hour", "1 hour"],
  ["day", "24 hours"],
  ["week", "7 days"],
  ["month", "30 days"],
]);

/** @type {Page} */
export async function overviewPage({ query, signal }) {
  let span = [...SPANS.keys()].find((name) => name === query.get("span")) ?? "day";
  let [timer, shown] = [0, ""];
  const [body, status] = [h("div", "stack wide"), h("div", "stack outlet")];

  /** @param {boolean} isAsked Whether the user waits for it. */
  async function refresh(isAsked) {
    const asked = span;
    /** @type {[Overview, Anchors, Routing]} */
    const state = await Promise.all([
      get(withQuery("overview", { span }), signal),
      get("anchors", signal),
      get("routing", signal),
    ]);
    if (asked !== span) return;
    const [{ uncounted, records }, text] = [state[0], JSON.stringify([state, new Date().getMinutes()])];
    const counting = `Counting: ${count(records - uncounted)} of ${plural(records, "record")} so far.`;
    fill(status, uncounted > 0 && notice("info", counting));
    // Drawing again would take the focus from whoever is moving through the page.
    if (isAsked || (text !== shown && (uncounted > 0 || !body.querySelector(":focus-visible")))) {
      fill(body, dashboard(...state));
      shown = text;
    }
    schedule(uncounted > 0 ? COUNTING_MS : REFRESH_MS, uncounted > 0);
  }

  /** @param {number} wait @param {boolean} isAsked */
  function schedule(wait, isAsked) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (signal.aborted) return;
      if (document.hidden && !isAsked) return schedule(REFRESH_MS, false);
      refresh(isAsked).catch((error) => {
        fill(status, failure(error));
        schedule(REFRESH_MS, false);
      });
    }, wait);
  }

  const choices = [...SPANS].map(([name, label]) => {
    const choice = button(label, () => {
      span = name;
      choices.forEach((each) => (each.ariaPressed = String(each === choice)));
      remember({ span });
      schedule(0, true);
    });
    choice.ariaPressed = String(name === span);
    return choice;
  });
  await refresh(true);
  const spans = h("div", { class: "segmented", role: "group", "aria-label": "Span" }, choices);
  return [
    heading("Overview", "What was decided, what it cost, and how far the chain is sealed.", spans),
    status,
    body,
  ];
}

/** @param {Overview} overview @param {Anchors} anchors @param {Routing} routing */
function dashboard(overview, anchors, routing) {
  const { intervals, routes } = overview;
  const [allow, review, deny] = [
    total(intervals, "allow"),
    total(intervals, "review"),
    total(intervals, "deny"),
  ];
  const [judged, decisions] = [allow + review + deny, total(intervals)];
  const uses = Object.values(routes);
  const [spent, served] = [
    uses.reduce((sum, it) => sum + it.cost_nanousd, 0),
    uses.reduce((sum, it) => sum + it.served, 0),
  ];
  /** @param {number} part */
  const share = (part) =>
    judged ? `${percent(part / judged)} of checks and actions` : "No checks or actions";
  const none = empty(
    "No decisions in this span",
    "Choose a longer one, or make a decision where the server runs:",
    snippet('onus domain new payments\nonus evaluate "Treasury funds HHS." --domain payments'),
  );
  return [
    anchors.hold && notice("bad", `The chain is held, and takes no records: ${anchors.hold}`),
    h(
      "dl",
      "figures",
      figure("Decisions", count(decisions), `${count(total(intervals, "routed"))} of them routes`),
      figure("Needing review", count(review), share(review)),
      figure("Denied", count(deny), share(deny)),
      figure(
        uses.some((it) => it.unpriced) ? "Spend, at least" : "Spend",
        dollars(spent),
        `${plural(served, "call")} served`,
      ),
    ),
    h(
      "div",
      "columns",
      card("Decisions over time", decisions ? outcomesChart(intervals, overview.interval_seconds) : none),
      chainCard(overview, anchors),
    ),
    h("div", "columns", providersCard(routes, routing), spendCard(routes)),
  ];
}

/** @param {string} name @param {string} value @param {string} note */
function figure(name, value, note) {
  return h("div", "card", h("dt", {}, name), h("dd", "figure", value), h("dd", "hint", note));
}
