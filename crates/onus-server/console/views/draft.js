// A policy in the editor, with whatever has been typed since it was saved.

import { h } from "../lib/dom.js";
import { button } from "../widgets/controls.js";
import { badge, notice } from "../widgets/display.js";
import { editor } from "../widgets/editor.js";

/** @typedef {ReturnType<typeof openDraft>} Draft */

/**
 * @param {ReturnType<typeof import("../lib/drafts.js").draftOf>} store Where its edits are kept.
 * @param {string} saved The text in force.
 * @param {number} version That text's version.
 * @param {(text: string) => Promise<Trial>} check
 */
export function openDraft(store, saved, version, check) {
  const kept = store.get();
  let base = kept?.base ?? version;
  const revert = () => input.replace(saved);
  const marker = h("div", "row", badge("warn", "Edited"), button("Discard", revert, "link"));
  /** @type {Map<Element, () => void>} */
  const watchers = new Map();
  /** Calls `update` now, and after each edit while `view` is on the page. @param {Element} view @param {() => void} update */
  function watch(view, update) {
    watchers.set(view, update);
    update();
  }
  /** @param {string} text */
  function keep(text) {
    watchers.forEach((update, view) => (view.isConnected ? update() : watchers.delete(view)));
    marker.hidden = text === saved;
    if (!marker.hidden) return store.set({ text, base });
    base = version;
    store.forget();
  }
  const input = editor("Draft", kept?.text ?? saved, check, keep);
  keep(input.text());
  return {
    ...input,
    marker,
    watch,
    /** What came of `text`, under a warning whenever the draft is something else. @param {string} text @param {...Child} result */
    resultOf(text, ...result) {
      const warning = notice("warn", "The draft has changed since this was made.");
      watch(warning, () => (warning.hidden = input.text() === text));
      return [warning, result];
    },
    /** The draft's text, if it has no fault. */
    async checked() {
      const text = input.text();
      admitted(await check(text));
      return text;
    },
    /** The version that its edits began from. */
    base: () => base,
    /** Has the edits count as made on what is now in force. @param {string} text @param {number} newest */
    rebase(text, newest) {
      [saved, version, base] = [text, newest, newest];
      keep(input.text());
    },
    revert,
  };
}

/**
 * @template Result
 * @param {Trial<Result>} trial
 */
export function admitted({ fault, result }) {
  if (fault)
    throw new Error(`the draft has a fault${fault.line ? ` on line ${fault.line}` : ""}: ${fault.cause}`);
  return result;
}
