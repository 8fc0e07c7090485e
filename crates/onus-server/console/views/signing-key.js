// Making this browser's key, and enrolling it.

import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { forgetKey, heldKey, makeKey } from "../lib/keys.js";
import { isSameName, mayChange } from "../lib/roles.js";
import { action, ask, button, outlet, snippet } from "../widgets/controls.js";
import { code, failure, hint, notice } from "../widgets/display.js";

/**
 * @typedef {object} Signer
 * @property {Reviewer[]} reviewers
 * @property {import("../lib/keys.js").SigningKey} [key]
 * @property {Reviewer} [reviewer] Whom the key is enrolled for.
 * @property {Child} [obstacle] Why this browser can hold no key.
 */

/** @param {Visit} visit @returns {Promise<Signer>} */
export async function findSigner({ session, signal }) {
  /** @type {{ reviewers: Reviewer[] }} */
  const { reviewers } = await get("reviewers", signal);
  if (!isSecureContext) {
    const advice = [
      "A browser signs only over HTTPS or on localhost. Open the console so, or use ",
      code("onus review"),
      ".",
    ];
    return { reviewers, obstacle: notice("warn", advice) };
  }
  return heldKey(session).then(
    (key) => ({
      reviewers,
      key,
      reviewer: key && reviewers.find(({ keys }) => keys.includes(key.publicKey)),
    }),
    (error) => ({ reviewers, obstacle: failure(error) }),
  );
}

/** @param {Signer} signer @param {Session} session @param {() => Promise<void>} onChange */
export function keyView({ reviewers, key, reviewer, obstacle }, session, onChange) {
  const [output, { name }] = [outlet(), session.token];
  if (obstacle) return obstacle;
  if (!key) {
    return [
      h(
        "p",
        "muted",
        "You sign each approval with a key that stays in this browser. The server gets only its public half.",
      ),
      h(
        "div",
        "row",
        action("Make a key", output, () => makeKey(session).then(onChange), "primary"),
      ),
      output,
    ];
  }
  const mayEnrol = mayChange(session) || !reviewers.some((known) => isSameName(known.name, name));
  const enrol = () => send("POST", "reviewers", { name, public_key: key.publicKey }).then(onChange);
  const loss = h(
    "p",
    "muted",
    "It cannot be recovered, and only an administrator can enrol another in its place.",
  );
  const forget = () => ask("Forget this key?", loss, "Forget", () => forgetKey(session).then(onChange));
  return [
    reviewer && notice("good", "Enrolled for ", h("strong", {}, reviewer.name), "."),
    !reviewer &&
      (mayEnrol
        ? notice("info", "This key is not enrolled yet.")
        : notice(
            "warn",
            "You have been enrolled before, so an administrator must add this key. Send them its public half.",
          )),
    snippet(key.publicKey),
    hint("This is its public half, which an auditor can pin."),
    h(
      "div",
      "row",
      !reviewer && mayEnrol && action("Enrol this key", output, enrol, "primary"),
      button("Forget this key", forget),
    ),
    output,
  ];
}
