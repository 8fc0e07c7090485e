// Signing in and out.

import { get, Refusal, token } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { finishSignOn, isBackFromSignOn } from "./lib/sign-on.js";
import { signInPage } from "./pages/sign-in.js";
import { openShell } from "./shell.js";
import { failure, notice } from "./widgets/display.js";

/** Closes the shell, while one is open. @type {(() => void) | undefined} */
let close;

async function enter() {
  /** @type {Session} */
  const session = await get("session");
  close = openShell(session, () => {
    token.forget();
    askForToken();
  });
}

/** @param {Child} [reason] */
function askForToken(reason) {
  close?.();
  close = undefined;
  document.title = "Sign in · Onus";
  const signIn = (/** @type {string} */ secret) => {
    token.set(secret);
    return enter();
  };
  fill(document.body, signInPage(signIn, reason)).querySelector("input")?.focus();
}

token.events.addEventListener("refused", () => {
  token.forget();
  if (close) askForToken(notice("warn", "Your token is no longer accepted. Sign in again."));
});

if (isBackFromSignOn()) {
  finishSignOn()
    .then(token.set)
    .then(enter)
    .catch((error) => askForToken(failure(error)));
} else if (token.get()) {
  enter().catch((error) => askForToken(error instanceof Refusal && failure(error)));
} else {
  askForToken();
}
