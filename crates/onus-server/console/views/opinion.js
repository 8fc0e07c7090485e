// Approving or rejecting.

import { path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { signed } from "../lib/keys.js";
import { isSameName } from "../lib/roles.js";
import { action, field, outlet, select } from "../widgets/controls.js";
import { hint, notice } from "../widgets/display.js";

/** A reviewer's own verdict on one claim. */
export const claimMark = () =>
  select([
    ["", "Not marked"],
    ["supported", "Supported"],
    ["unsupported", "Not supported"],
  ]);

/**
 * The server judges who may do what. This only keeps from offering what it would refuse.
 * @param {Review} review
 * @param {{ key: import("../lib/keys.js").SigningKey, reviewer: Reviewer, principal: string }} signer
 * @param {HTMLSelectElement[]} marks One for each claim.
 * @param {(answer: Promise<Review>) => Promise<void>} onSent
 */
export function opinionForm(review, { key, reviewer, principal }, marks, onSent) {
  const isThem = (/** @type {string} */ name) => isSameName(name, reviewer.name);
  if (review.reviewers && !review.reviewers.some(isThem))
    return notice("info", `The policy does not list ${reviewer.name} as a reviewer of this.`);
  const isOwn =
    [principal, ...(reviewer.callers ?? [])].includes(review.caller) || isThem(review.actor ?? "");
  const hasApproved = review.opinions.some((opinion) => isThem(opinion.reviewer));
  const [reason, output] = [h("textarea", { rows: 2, required: true }), outlet()];

  /** @param {Opinion["outcome"]} outcome */
  const give = (outcome) => async () => {
    if (!reason.value.trim()) {
      reason.focus();
      throw new Error("give a reason");
    }
    const claims = marks.flatMap(({ value }, claim) =>
      value ? { claim, supported: value === "supported" } : [],
    );
    const opinion = await signed(
      key,
      { outcome, reason: reason.value.trim().toWellFormed(), claims },
      review.hash,
    );
    await onSent(send("POST", path`reviews/${review.id}/opinions`, opinion));
  };
  return [
    isOwn &&
      notice("info", "This is your own request, so another reviewer must approve it. You can reject it."),
    hasApproved &&
      notice("good", "You have approved this. It needs another reviewer, and until then you can reject it."),
    field("Reason", reason),
    hint(
      `It is signed as ${reviewer.name} and recorded, and the caller can read it. Leave out secrets and personal data.`,
    ),
    h(
      "div",
      "row",
      !isOwn && !hasApproved && action("Approve", output, give("approved"), "primary"),
      action("Reject", output, give("rejected")),
    ),
    output,
  ];
}
