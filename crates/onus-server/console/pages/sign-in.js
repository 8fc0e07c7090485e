import { fill, h } from "../lib/dom.js";
import { beginSignOn, signOnAddress } from "../lib/sign-on.js";
import { action, field, form, outlet, snippet } from "../widgets/controls.js";
import { failure, hint } from "../widgets/display.js";

/** @param {(secret: string) => Promise<void>} signIn @param {Child} reason */
export function signInPage(signIn, reason) {
  // With no name, the token cannot reach a URL even if the form were submitted.
  const input = h("input", { type: "password", required: true, autocomplete: "off", placeholder: "onus_…" });
  const submit = async () => {
    const secret = input.value.trim();
    if (!/^[!-~]+$/.test(secret)) throw new Error("a token is one word that starts with onus_");
    await signIn(secret);
  };
  const [signOn, output] = [h("div", { class: "stack", hidden: true }), outlet()];
  /** @param {Child} offer */
  const show = (offer) => (fill(signOn, offer).hidden = !offer);
  signOnAddress().then(
    (address) =>
      show(
        address && [
          action("Sign in with your company", output, () => beginSignOn(address), "primary"),
          output,
        ],
      ),
    (error) => show(failure(error)),
  );
  return h(
    "main",
    "sign-in",
    h("img", { src: "console/icon.svg", alt: "" }),
    h("h1", {}, "Sign in to Onus"),
    h("p", "muted", "Every decision, with its reasons and its proof."),
    h("div", "card", reason, signOn, form(field("Token", input), "Sign in", submit)),
    hint(
      "The token stays in this tab until you close it or sign out. To make one, run this where the server runs:",
    ),
    snippet("onus token create --name me --role admin"),
  );
}
