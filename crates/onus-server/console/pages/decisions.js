import { addressWith, queryOfPage, remember } from "../lib/address.js";
import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalised, count, moment, plural, words } from "../lib/format.js";
import { mayRead } from "../lib/roles.js";
import { filterControls, findRecords, KINDS } from "../views/search.js";
import {
  badge,
  empty,
  failure,
  heading,
  hint,
  link,
  outcomeBadge,
  recordLink,
  table,
} from "../widgets/display.js";

/** @type {Record<string, [Tone, string]>} */
const UNSERVED = {
  withheld: ["warn", "Withheld"],
  interrupted: ["bad", "Broke off"],
  unserved: ["bad", "Not served"],
  unknown: ["plain", "No outcome"],
};

/** The list as it was last shown, to go back to. */
export let lastSearch = "#/decisions";

/** @param {string} type @param {string | null | undefined} capability */
export const kindOf = (type, capability) => KINDS.get(capability ?? "") ?? capitalised(words(type));

/** @type {import("../widgets/display.js").Column<Summary>[]} */
const COLUMNS = [
  ["Record", (it) => recordLink(it.seq), "opens fit"],
  ["Outcome", outcome, "outcome"],
  ["Subject", (it) => h("span", "clamp", it.about), "lead"],
  [
    "Kind",
    (it) => (it.is_replay ? "Replay" : it.ending ? "Call" : kindOf(it.type, it.capability)),
    "fit muted",
  ],
  ["Domain", (it) => it.domain, "muted name"],
  ["Time (UTC)", (it) => moment(it.ts), "number muted"],
];

/** @type {Page} */
export async function decisionsPage({ session, query, signal }) {
  /** @type {{ tokens: Token[] } | false} */
  const known = mayRead(session) && (await get("tokens", signal));
  const controls = filterControls(query, known && known.tokens);
  const filters = h(
    "form",
    { class: "filters", role: "search", onchange: filter, onsubmit: filter },
    controls,
    h("button", {}, "Search"),
  );
  const list = h("section", { class: "card", "aria-label": "Records" }, hint("Searching…"));
  let latest = new AbortController();

  /** @param {Event} event */
  function filter(event) {
    event.preventDefault();
    const [before, chosen] = [
      location.hash,
      [...new FormData(filters)].map(([name, it]) => [name, String(it).trim()]),
    ];
    remember({ ...Object.fromEntries(chosen), older: null, newer: null });
    if (location.hash !== before || event.type === "submit") search();
  }

  /** @param {() => void} [onSlow] */
  async function search(onSlow) {
    latest.abort();
    const current = AbortSignal.any([signal, (latest = new AbortController()).signal]);
    lastSearch = location.hash || lastSearch;
    list.ariaBusy = "true";
    /** @param {number} seq */
    const onProgress = (seq) => {
      fill(list, hint(`Searching records that have no index yet, now at #${count(seq)}…`));
      onSlow?.();
    };
    const found = await findRecords(queryOfPage(), current, onProgress).then(results, failure);
    if (!current.aborted) fill(list, found).ariaBusy = null;
  }

  await new Promise((shown) => search(() => shown(null)).then(shown));
  const summary = mayRead(session)
    ? "Open one to see why it came out as it did."
    : "Those that this token asked for.";
  return [heading("Decisions", summary, jumpForm()), filters, list];
}

/** @param {Awaited<ReturnType<typeof findRecords>>} page */
function results({ records, newer, older }) {
  if (!records.length) {
    return queryOfPage().size
      ? empty(
          "Nothing matches",
          "No record passes all of these filters.",
          link("#/decisions", "Clear the filters"),
        )
      : empty("No decisions yet", "Each route, claim check and action appears here once it is signed.");
  }
  const view = table(records, COLUMNS);
  view.classList.add("records");
  const others = [
    newer !== null && link(addressWith({ newer, older: null }), "← Newer"),
    older !== null && link(addressWith({ older, newer: null }), "Older →"),
  ];
  const shown = plural(records.length, "record") + (older === null ? "" : ", and older ones follow");
  return [
    view,
    h("div", "row apart", h("p", { class: "hint", role: "status" }, shown), h("div", "row", others)),
  ];
}

/** @param {Summary} record */
function outcome({ decision, ending, capability, is_replay }) {
  if (ending && ending in UNSERVED) return badge(...UNSERVED[ending]);
  if (!decision) return capability && badge("bad", "No route");
  return [
    outcomeBadge(decision),
    ending === "failed_over" && hint("after a failure"),
    is_replay && hint("of its claims alone"),
  ];
}

function jumpForm() {
  const attributes = {
    required: true,
    pattern: "\\s*#?[0-9,]+\\s*",
    inputmode: "numeric",
    placeholder: "Go to record…",
  };
  const number = h("input", { ...attributes, "aria-label": "Go to record" });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = path`#/decisions/${number.value.replace(/\D/g, "")}`;
  };
  return h("form", { onsubmit }, number);
}
