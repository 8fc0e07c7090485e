// One review: what is asked, why it is held, and settling it.

import { get, path, send } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { moment, plural } from "../lib/format.js";
import { repeat } from "../lib/repeat.js";
import { mayChange, mayRead, mayReview } from "../lib/roles.js";
import { GATES } from "../views/action-record.js";
import { argumentsCard } from "../views/arguments.js";
import { judgementView, policyForMaps } from "../views/judgement.js";
import { claimMark, opinionForm } from "../views/opinion.js";
import { approvalsOf, opinionsView, stateLine } from "../views/review-state.js";
import { findSigner, keyView } from "../views/signing-key.js";
import { action, field, outlet } from "../widgets/controls.js";
import {
  card,
  code,
  digest,
  failure,
  heading,
  hint,
  link,
  notice,
  properties,
  recordLink,
} from "../widgets/display.js";
import { revealed } from "../widgets/revealed.js";

/** It asks again and does not wait on the server, or a few open tabs would use up the browser's connections. */
const REFRESH_MS = 3000;

/** @type {Page} */
export async function reviewPage(visit) {
  const { session, signal, parts } = visit;
  const target = path`reviews/${parts[0]}`;
  /** @type {ReviewInFull} */
  const first = await get(target, signal);
  const { request, result } = first.record.payload;
  /** @type {Review} */
  let review = first;
  let hasSettledIt = false;
  const marks = Array.from({ length: review.claims }, claimMark);
  const markFields = marks.map((mark, index) => field(`Your verdict on claim ${index + 1}`, mark));
  const [standing, progress, turn, problems] = [h("div"), h("div"), outlet(), outlet()];

  function showState() {
    refill(standing, stateLine(review));
    const listed = review.reviewers && hint(`Only these may settle it: ${review.reviewers.join(", ")}.`);
    refill(
      progress,
      card(["Approvals", h("span", "muted", approvalsOf(review))], opinionsView(review.opinions), listed),
    );
  }

  /** What this person can do about it now. */
  async function showTurn() {
    const signer = review.state === "open" && mayReview(session) ? await findSigner(visit) : undefined;
    const { key, reviewer } = signer ?? {};
    markFields.forEach((it) => (it.hidden = review.state !== "open" || !reviewer));
    if (review.state !== "open") {
      const cause = review.state === "expired" ? "It expired" : `It was ${review.state} elsewhere`;
      const news = hasSettledIt
        ? notice("good", "Your opinion is signed and recorded. ", link("#/reviews", "Go to the queue"))
        : notice("warn", `${cause} while this page was open.`);
      fill(turn, first.state === "open" && news, mayChange(session) && curriculumCard(review));
    } else if (key && reviewer) {
      const form = opinionForm(review, { key, reviewer, principal: session.token.principal }, marks, onSent);
      fill(turn, card("Your opinion", form));
    } else {
      fill(turn, signer && card("Your key", keyView(signer, session, showTurn)));
    }
  }

  /** How many opinions are on their way. An answer to a poll must not be taken for someone else's meanwhile. */
  let sending = 0;

  /** @param {Promise<Review>} answer */
  async function onSent(answer) {
    sending++;
    try {
      review = { ...review, ...(await answer.finally(() => sending--)) };
    } catch (error) {
      // It may have come too late, and then the page says what came first.
      await refresh();
      throw error;
    }
    hasSettledIt = review.state !== "open";
    showState();
    await showTurn();
  }

  async function refresh() {
    const asked = review;
    /** @type {Review} */
    const latest = await get(target, signal);
    if (sending || review !== asked) return;
    review = latest;
    showState();
    if (latest.state !== asked.state) await showTurn();
  }

  const [policy] = await Promise.all([policyForMaps(first.record.payload, visit), showTurn()]);
  const [, ...grounds] = judgementView(result, request, policy, markFields);
  showState();
  repeat(
    REFRESH_MS,
    signal,
    async () => review.state === "open" && refill(problems, await refresh().then(() => null, failure)),
  );
  return [
    link("#/reviews", "← Reviews"),
    heading(["Review of ", revealed(review.action ?? "an answer")], `Opened ${moment(review.opened_at)} UTC`),
    h(
      "div",
      "columns top",
      h(
        "div",
        "stack wide",
        problems,
        standing,
        review.action !== null && argumentsCard(first.arguments),
        request.text &&
          card(
            "Text",
            request.question && hint("In answer to: ", revealed(request.question)),
            h("p", "prose", revealed(request.text)),
          ),
        grounds,
        turn,
      ),
      h("div", "stack wide", progress, requestCard(review, session)),
    ),
  ];
}

/** @param {Review} review @param {Session} session */
function requestCard({ id, seq, hash, actor, domain, gate, caller, expires_at }, session) {
  return card(
    "Request",
    properties([
      ["Review", code(id)],
      ["Actor", actor && code(actor)],
      ["Domain", domain],
      ["Stopped at", gate && GATES[gate]],
      ["Expires", `${moment(expires_at)} UTC`],
      ["Caller", digest(caller)],
      ["Decision", [mayRead(session) && recordLink(seq), digest(hash)]],
    ]),
  );
}

/** @param {Review} review */
function curriculumCard({ id, domain, opinions }) {
  if (!domain || !opinions.some(({ claims }) => claims.length)) return null;
  const output = outlet();
  const add = async () => {
    /** @type {{ added: Json[], present: string[], is_built: boolean }} */
    const { added, present, is_built } = await send("POST", path`reviews/${id}/curriculum`, {});
    return notice(
      "good",
      `Added ${plural(added.length, "expectation")}.`,
      present.length > 0 && ` It already had ${plural(present.length, "claim")}, left unchanged.`,
      !is_built && " The domain has other changes, so build it for this to count.",
    );
  };
  return card(
    "Curriculum",
    h("p", "muted", `The reviewers' verdicts on these claims can become test cases of ${domain}.`),
    h("div", "row", action("Add to the curriculum", output, add)),
    output,
  );
}
