// The parts that show things.

import { h, sized } from "../lib/dom.js";
import { ago, capitalised, count, moment } from "../lib/format.js";
import { icon } from "./icons.js";
import { revealed } from "./revealed.js";

/** @type {Map<string, Tone>} */
const TONES = new Map([
  ["ALLOW", "good"],
  ["VERIFIED", "good"],
  ["REVIEW", "warn"],
  ["UNCERTAIN", "warn"],
  ["DENY", "bad"],
  ["CONTESTED", "bad"],
  ["HALLUCINATED", "bad"],
]);

/** @param {string} word A disposition or a verdict. */
export const toneOf = (word) => TONES.get(word) ?? "plain";

/** @param {Tone} tone @param {string} text */
export const badge = (tone, text) => h("span", `badge ${tone}`, icon(tone), text);

/** @param {string} outcome A disposition, a verdict or a route. */
export function outcomeBadge(outcome) {
  if (TONES.has(outcome)) return badge(toneOf(outcome), capitalised(outcome.toLowerCase()));
  return h("span", "badge info", icon("arrow"), outcome);
}

/** @param {Child} title @param {Child} summary @param {...Child} actions */
export function heading(title, summary, ...actions) {
  const text = h("div", {}, h("h1", { tabindex: -1 }, title), h("p", "muted", summary));
  return h("header", "heading", text, h("div", "row", actions));
}

/** @param {string | [title: string, aside: Child]} head @param {...Child} children */
export function card(head, ...children) {
  const [title, aside] = typeof head === "string" ? [head] : head;
  return h(
    "section",
    { class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), aside),
    children,
  );
}

/** @param {Tone} tone @param {...Child} children */
export function notice(tone, ...children) {
  const role = tone === "bad" ? "alert" : "status";
  return h("div", { class: `notice ${tone}`, role }, icon(tone), h("div", {}, children));
}

/** @param {Tone} tone @param {string} headline @param {...Child} reasons */
export function verdictLine(tone, headline, ...reasons) {
  return h(
    "section",
    `verdict ${tone}`,
    icon(tone === "info" ? "arrow" : tone),
    h("div", {}, h("h2", {}, headline), reasons),
  );
}

/** @param {unknown} error */
export function failure(error) {
  const message = error instanceof Error ? error.message : String(error);
  // A path or a member's name keeps its case.
  return notice("bad", /^[a-z]+ /.test(message) ? capitalised(message) : message);
}

/** @param {string} title @param {Child} advice @param {...Child} more */
export const empty = (title, advice, ...more) =>
  h("div", "empty", h("h3", {}, title), h("p", {}, advice), more);

/** @param {...Child} children */
export const hint = (...children) => h("p", "hint", children);

/** @param {string} text */
export const code = (text) => h("code", {}, revealed(text));

/** @param {string} href @param {...Child} children */
export const link = (href, ...children) => h("a", { href }, children);

/** @param {number} seq */
export const recordLink = (seq) => link(`#/decisions/${seq}`, `#${count(seq)}`);

/** @param {string} time */
export const timeAgo = (time) => h("time", { datetime: time, title: `${moment(time)} UTC` }, ago(time));

/** All of it can be selected, though only its start shows. @param {string} text */
export const digest = (text) => h("code", { class: "digest", title: text }, text);

/** @param {number} share */
export const meter = (share) => sized(h("span", "meter"), share);

/** Rows whose value is missing are left out. @param {[name: string, value: Child][]} rows */
export function properties(rows) {
  const given = rows.filter(([, value]) => value);
  return h(
    "dl",
    "properties",
    given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/**
 * @template Row
 * @typedef {[title: string, cell: (row: Row, index: number) => Child, style?: string]} Column
 */

/**
 * On a narrow screen each row becomes a block, whose cells carry their titles.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 */
export function table(rows, columns) {
  const titles = columns.map(([title, , style]) =>
    h("th", { class: style, scope: "col" }, title || h("span", "unseen", "Actions")),
  );
  const body = rows.map((row, index) => {
    const cells = columns.map(([title, cell, style]) =>
      h("td", { class: style, "data-title": title }, cell(row, index)),
    );
    return h("tr", {}, cells);
  });
  return h("div", "table", h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, body)));
}

/** @param {string} summary @param {() => Child} content Built when it is first opened. */
export function disclosure(summary, content) {
  const details = h("details", {}, h("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(h("div", "stack", content())), { once: true });
  return details;
}
