// Who is enrolled, with which keys.

import { path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { mayChange } from "../lib/roles.js";
import { ask, button, field } from "../widgets/controls.js";
import { card, digest, hint, table } from "../widgets/display.js";

/** @param {Reviewer[]} reviewers @param {Session} session @param {() => Promise<void>} onChange */
export function reviewersCard(reviewers, session, onChange) {
  const [rows, isAdmin] = [
    reviewers.flatMap(({ name, keys }) => keys.map((key) => ({ name, key }))),
    mayChange(session),
  ];

  function add() {
    const name = h("input", { required: true, maxlength: 200 });
    const key = h("input", {
      required: true,
      class: "mono",
      spellcheck: "false",
      placeholder: "64 hex digits",
    });
    const advice = hint("Use the name of their token. Whoever holds the key can then approve in that name.");
    ask("Enrol a key", [field("Name", name), field("Public key", key), advice], "Enrol", () =>
      send("POST", "reviewers", { name: name.value.trim(), public_key: key.value.trim() }).then(onChange),
    );
  }

  /** @param {(typeof rows)[number]} row */
  function remove({ name, key }) {
    const effect = [
      digest(key),
      h("p", "muted", "It settles nothing from now on. What it has signed stands."),
    ];
    ask(`Remove this key of ${name}?`, effect, "Remove", () =>
      send("DELETE", path`reviewers/${name}?key=${key}`).then(onChange),
    );
  }

  return card(
    ["Reviewers", isAdmin && button("Add a key", add)],
    rows.length
      ? table(rows, [
          ["Name", (it) => it.name, "lead"],
          ["Key", (it) => digest(it.key), "muted"],
          ["", (it) => isAdmin && button("Remove", () => remove(it)), "number"],
        ])
      : hint("Nobody is enrolled, so every review will expire."),
  );
}
