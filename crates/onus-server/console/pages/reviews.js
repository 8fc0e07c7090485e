// The queue of open reviews, and the keys that settle them.

import { get, path } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { repeat } from "../lib/repeat.js";
import { mayRead, mayReview } from "../lib/roles.js";
import { approvalsOf, timeLeft } from "../views/review-state.js";
import { reviewersCard } from "../views/reviewers.js";
import { findSigner, keyView } from "../views/signing-key.js";
import { outlet } from "../widgets/controls.js";
import { card, empty, failure, heading, hint, link, table } from "../widgets/display.js";
import { revealed } from "../widgets/revealed.js";

const PAGE = 100;
const REFRESH_MS = 5000;

/** @type {import("../widgets/display.js").Column<Review>[]} */
const COLUMNS = [
  [
    "Request",
    (it) => link(path`#/reviews/${it.id}`, h("span", "clamp", revealed(it.action ?? "An answer"))),
    "opens request",
  ],
  ["Held because", (it) => h("span", "clamp", revealed(it.why)), "lead"],
  ["Actor", (it) => it.actor && h("span", "clamp", revealed(it.actor)), "muted name"],
  ["Domain", (it) => it.domain, "muted name"],
  ["Approvals", (it) => h("span", { "data-after": " approvals" }, approvalsOf(it)), "number"],
  ["Time left", (it) => h("span", { "data-after": " left" }, timeLeft(it)), "number"],
];

/** @type {Page} */
export async function reviewsPage(visit) {
  const { session, signal, query } = visit;
  const offset = Math.max(Number.parseInt(query.get("offset") ?? "") || 0, 0);
  const [queue, keys, problems] = [
    h("section", { class: "card", "aria-label": "Queue" }),
    h("div", "columns even top"),
    outlet(),
  ];

  async function showQueue() {
    /** @type {{ reviews: Review[], has_more: boolean }} */
    const { reviews, has_more } = await get(`reviews?limit=${PAGE}&offset=${offset}`, signal);
    const view = table(reviews, COLUMNS);
    view.classList.add("records");
    const focused = queue.querySelector("a:focus")?.getAttribute("href");
    refill(
      queue,
      reviews.length
        ? view
        : empty("Nothing is waiting", "A request appears here when its policy sends it to review."),
      (has_more || offset > 0) &&
        h(
          "div",
          "row",
          reviews.length > 0 && hint(`${count(offset + 1)} to ${count(offset + reviews.length)}`),
          offset > 0 && link(`#/reviews?offset=${Math.max(offset - PAGE, 0)}`, "← Sooner"),
          has_more && link(`#/reviews?offset=${offset + PAGE}`, "Later →"),
        ),
    );
    [...queue.querySelectorAll("a")]
      .find((it) => it.getAttribute("href") === focused)
      ?.focus({ preventScroll: true });
  }

  async function showKeys() {
    const signer = await findSigner(visit);
    fill(
      keys,
      mayReview(session) && card("Your key", keyView(signer, session, showKeys)),
      mayRead(session) && reviewersCard(signer.reviewers, session, showKeys),
    );
  }

  await Promise.all([showQueue(), showKeys()]);
  repeat(REFRESH_MS, signal, () =>
    showQueue()
      .then(() => null, failure)
      .then((it) => refill(problems, it)),
  );
  return [heading("Reviews", "What waits for a person, soonest to expire first."), problems, queue, keys];
}
