// Single sign-on, by the authorization code flow with PKCE. The server redeems the code, and checks the token.

import { get, send } from "./api.js";

const STORED_AS = "onus.sign-on";

/** Where to sign on, or null if the instance has no single sign-on. */
export async function signOnAddress() {
  /** @type {{ authorization_url: string | null }} */
  const offer = await get("sign-on");
  return offer.authorization_url;
}

/** Leaves for the provider. @param {string} address */
export async function beginSignOn(address) {
  if (!isSecureContext) throw new Error("single sign-on needs the console to be served over HTTPS");
  const [state, nonce, code_verifier] = [random(), random(), random()];
  const redirect_uri = location.origin + location.pathname;
  const challenge = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(code_verifier));
  const url = new URL(address);
  const own = { state, nonce, redirect_uri, code_challenge: encoded(new Uint8Array(challenge)) };
  Object.entries(own).forEach(([name, value]) => url.searchParams.set(name, value));
  const kept = { state, place: location.hash, proof: { nonce, code_verifier, redirect_uri } };
  sessionStorage.setItem(STORED_AS, JSON.stringify(kept));
  location.assign(url);
}

export const isBackFromSignOn = () => new URLSearchParams(location.search).has("state");

/** Gives the token. The code leaves the address at once, for the page that the person set out from. */
export async function finishSignOn() {
  const given = new URLSearchParams(location.search);
  const kept = JSON.parse(sessionStorage.getItem(STORED_AS) ?? "null");
  sessionStorage.removeItem(STORED_AS);
  history.replaceState(null, "", location.pathname + (kept?.place ?? ""));
  if (kept?.state !== given.get("state")) throw new Error("that sign-in did not begin in this tab");
  if (!given.has("code"))
    throw new Error(`the provider refused: ${given.get("error_description") ?? given.get("error")}`);
  /** @type {{ token: string }} */
  const signedOn = await send("POST", "sign-on", { code: given.get("code"), ...kept.proof });
  return signedOn.token;
}

const random = () => encoded(crypto.getRandomValues(new Uint8Array(32)));

/** @param {Uint8Array} bytes */
const encoded = (bytes) =>
  btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
