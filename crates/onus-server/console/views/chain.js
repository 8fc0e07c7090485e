// How far the chain has come: signed, sealed under a checkpoint, and published.

import { h } from "../lib/dom.js";
import { duration, plural } from "../lib/format.js";
import { badge, card, code, digest, hint, recordLink, timeAgo } from "../widgets/display.js";

/** @param {Overview} overview @param {Anchors} anchors */
export function chainCard({ head, checkpoint }, { hold, publishers }) {
  const unsealed = head && checkpoint ? head.seq - checkpoint.seq : 0;
  const unanchored = hint(
    "No publisher is set. Add ",
    code("[anchors.NAME]"),
    " to onus.toml, so that a rewritten chain can be told.",
  );
  return card(
    ["Chain", hold && badge("bad", "Held")],
    h(
      "ol",
      "steps",
      head && step("good", "Head", place(head), digest(head.hash)),
      checkpoint
        ? step(
            "good",
            "Last checkpoint",
            place(checkpoint),
            hint(unsealed ? `${plural(unsealed, "record")} since` : "Every record is sealed"),
          )
        : step("plain", "Last checkpoint", hint("None has been written yet.")),
      publishers.length ? publishers.map(anchor) : step("plain", "Last anchor", unanchored),
    ),
  );
}

/** @param {Publisher} publisher */
function anchor({ name, kind, published, lag_seconds, error }) {
  const lag = lag_seconds === null ? "Up to date" : `${duration(lag_seconds * 1000)} behind`;
  return step(
    error ? "bad" : published === null ? "plain" : "good",
    "Last anchor",
    h("p", {}, published === null ? "None yet" : recordLink(published), ` · ${name} (${kind})`),
    hint(error ? `Failing: ${error}` : lag),
    kind === "rfc3161" && hint("Not verified here. An audit with ", code("--tsa-roots"), " checks it."),
  );
}

/** @param {Summary} record */
const place = ({ seq, ts }) => h("p", {}, recordLink(seq), " · ", timeAgo(ts));

/** @param {Tone} tone @param {string} title @param {...Child} children */
const step = (tone, title, ...children) => h("li", tone, h("h3", {}, title), children);
