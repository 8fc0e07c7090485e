// The parts that take input.

import { queryOfPage, remember } from "../lib/address.js";
import { fill, h, rove } from "../lib/dom.js";
import { failure, hint } from "./display.js";

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  control.setAttribute("aria-label", label);
  return h("label", "field", h("span", {}, label), control);
}

/** @param {[value: string, label: string][]} options @param {string | null} [chosen] */
export function select(options, chosen) {
  return h(
    "select",
    {},
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** @param {Child} label @param {() => void} onclick @param {string} [style] */
export const button = (label, onclick, style) =>
  h("button", { type: "button", class: style, onclick }, label);

/** Where the outcome of an action goes. A screen reader announces it. */
export const outlet = () => h("div", { class: "stack outlet", "aria-live": "polite" });

/**
 * A button that does `work`, and puts what that gives, or its failure, in `output`.
 * @param {Child} label
 * @param {HTMLElement} output
 * @param {() => Promise<Child | void>} work
 * @param {string} [style]
 */
export function action(label, output, work, style) {
  const control = button(label, () => perform(control, output, work), style);
  return control;
}

/**
 * A form that does `work`, and shows what that gives, or its failure, below itself.
 * @param {Child} fields
 * @param {string} label
 * @param {(output: HTMLElement) => Promise<Child | void>} work
 * @param {...Child} beside What stands beside its button.
 */
export function form(fields, label, work, ...beside) {
  const [output, submit] = [outlet(), h("button", "primary", label)];
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    perform(submit, output, () => work(output));
  };
  return h("form", { class: "stack", onsubmit }, fields, h("div", "row", submit, beside), output);
}

/**
 * Asks before `work` is done, and closes when it has been.
 * @param {string} title
 * @param {Child} content
 * @param {string} label
 * @param {() => Promise<void>} work
 */
export function ask(title, content, label, work) {
  openDialog(title, (close) => form(content, label, () => work().then(close), button("Cancel", close)));
}

/** Shows `content` in a dialog, once it has come. @param {string} title @param {Promise<Child>} content */
export function inform(title, content) {
  const body = fill(outlet(), hint("Loading…"));
  content.catch(failure).then((shown) => fill(body, shown));
  openDialog(title, (close) => [body, h("div", "row", button("Close", close))]);
}

/** @param {string} title @param {(close: () => void) => Child} content */
function openDialog(title, content) {
  const main = document.querySelector("main");
  const onclose = () => {
    dialog.remove();
    // What opened it may have gone with the change that it made.
    if (!main?.contains(document.activeElement)) main?.querySelector("h1")?.focus({ preventScroll: true });
  };
  const dialog = h("dialog", { "aria-label": title, onclose });
  main?.append(
    fill(
      dialog,
      h("h2", {}, title),
      content(() => dialog.close()),
    ),
  );
  dialog.showModal();
}

/** @param {[title: string, panel: Child, onShow?: () => void][]} pages */
export function tabs(pages) {
  const panels = pages.map(([title, panel]) =>
    h("div", { class: "stack", role: "tabpanel", "aria-label": title }, panel),
  );
  /** @param {number} chosen */
  const show = (chosen) => {
    panels.forEach((panel, index) => (panel.hidden = index !== chosen));
    handles.forEach((handle, index) => (handle.ariaSelected = String(index === chosen)));
    pages[chosen][2]?.();
  };
  const handles = pages.map(([title], index) =>
    h("button", { type: "button", role: "tab", onclick: () => choose(index) }, title),
  );
  /** @param {number} index */
  const choose = (index) => {
    remember({ tab: pages[index][0].toLowerCase() });
    show(index);
  };
  const first = Math.max(
    pages.findIndex(([title]) => title.toLowerCase() === queryOfPage().get("tab")),
    0,
  );
  rove(handles, first);
  show(first);
  return h("section", "card", h("div", { role: "tablist" }, handles), panels);
}

/** Text to paste elsewhere. @param {string} text */
export function snippet(text) {
  const block = h("pre", {}, text);
  const copy = button("Copy", async () => {
    // There is no clipboard on plain HTTP, so the text is selected as well.
    getSelection()?.selectAllChildren(block);
    copy.textContent = await Promise.resolve()
      .then(() => navigator.clipboard.writeText(text))
      .then(
        () => "Copied",
        () => "Selected",
      );
  });
  return h("div", "snippet", block, copy);
}

/**
 * The control is marked busy and not disabled, which would take the focus from it.
 * @param {HTMLElement} control
 * @param {HTMLElement} output
 * @param {() => Promise<Child | void>} work
 */
async function perform(control, output, work) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  fill(output, (await work().catch(failure)) ?? null);
  control.ariaBusy = null;
}
