// Who may do what: tokens with their grants, people who have signed on, and reviewers' keys.

import { get, path, send, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalised, count, dollars } from "../lib/format.js";
import { mayChange } from "../lib/roles.js";
import { askForNewToken } from "../views/new-token.js";
import { reviewersCard } from "../views/reviewers.js";
import { action, ask, button, outlet, snippet } from "../widgets/controls.js";
import { badge, card, code, heading, hint, link, notice, timeAgo } from "../widgets/display.js";
import { pagedTable } from "../widgets/paged.js";

/** @type {Page} */
export async function accessPage({ session, signal }) {
  const [body, output, isAdmin] = [h("div", "stack wide"), outlet(), mayChange(session)];

  async function refresh() {
    /** @type {[{ tokens: Token[] }, { reviewers: Reviewer[] }]} */
    const [{ tokens }, { reviewers }] = await Promise.all([get("tokens", signal), get("reviewers", signal)]);
    const listed = pagedTable(
      "token",
      tokens.toSorted((one, other) => Number(Boolean(one.revoked_at)) - Number(Boolean(other.revoked_at))),
      [
        [
          "Name",
          (it) => [
            link(withQuery("#/decisions", { caller: it.principal }), it.name),
            hint(it.is_person ? "signs on" : it.id),
          ],
          "lead",
        ],
        ["Role", (it) => capitalised(it.role)],
        ["Given", grantsOf],
        ["Made", (it) => timeAgo(it.created_at), "muted"],
        [
          "",
          (it) => (it.revoked_at ? badge("plain", "Revoked") : isAdmin && button("Revoke", () => revoke(it))),
          "number",
        ],
      ],
      (it) => `${it.name} ${it.id} ${it.role}`,
    );
    fill(body, card("Tokens", listed), reviewersCard(reviewers, session, refresh));
  }

  async function create() {
    /** @type {{ domains: Domain[] }} */
    const { domains } = await get("domains", signal);
    askForNewToken(
      domains.map(({ name }) => name),
      async ({ name, token }) => {
        fill(
          output,
          card(
            `The token of ${name}`,
            notice("warn", "Copy it now. It is never shown again."),
            snippet(token),
          ),
        );
        await refresh();
      },
    );
  }

  /** @param {Token} token */
  function revoke({ id, name, principal, is_person }) {
    const effect = [
      h(
        "p",
        "muted",
        is_person
          ? "Their sessions end. They can sign on again, if the provider lets them."
          : "Its next request is refused. Its records stay.",
      ),
      principal === session.token.principal && notice("warn", "You are signed in with it."),
    ];
    ask(`Revoke ${name}?`, effect, "Revoke", () => send("DELETE", path`tokens/${id}`).then(refresh));
  }

  await refresh();
  return [
    heading(
      "Access",
      "A grant cannot be edited: make a new token, and revoke the old.",
      isAdmin && action("New token", output, create, "primary"),
    ),
    output,
    body,
  ];
}

/** @param {Token} token */
function grantsOf({ role, domains, actors, grant, spent_nanousd }) {
  const { budget, calls_per_minute, guard, tools, envelope } = grant;
  /** @param {string} what @param {Reach} reach */
  const reached = (what, reach) =>
    role === "caller" && `${what}: ${reach === "any" ? reach : reach.join(", ") || "none"}`;
  const lines = [
    reached("Domains", domains),
    reached("Actors", actors),
    budget && `Spent ${dollars(spent_nanousd ?? 0)} of ${dollars(budget.limit_nanousd)} (${budget.period})`,
    calls_per_minute !== undefined && `${count(calls_per_minute)} calls a minute`,
    guard && `Guard: ${guard.domain} (${guard.mode})`,
    tools && `Tool policy: ${tools}`,
    envelope && ["Envelope: ", code(envelope)],
  ];
  return lines.filter(Boolean).map((line) => hint(line));
}
