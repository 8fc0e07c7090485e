import { get, path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { mayChange } from "../lib/roles.js";
import { buildState } from "../views/build-state.js";
import { ask, button, field, snippet } from "../widgets/controls.js";
import { empty, heading, hint, link, table, timeAgo } from "../widgets/display.js";

/** @type {Page} */
export async function domainsPage({ session, signal }) {
  /** @type {{ domains: Domain[] }} */
  const { domains } = await get("domains", signal);
  const none = empty(
    "No domains yet",
    "Create one here, or store the example where the server runs:",
    snippet("onus domain new payments\nonus domain put payments payments"),
  );
  return [
    heading(
      "Domains",
      "The sources that claims are checked against, each with its policy.",
      mayChange(session) && button("New domain", create, "primary"),
    ),
    h(
      "div",
      "card",
      domains.length
        ? table(domains, [
            [
              "Domain",
              (it) => [link(path`#/domains/${it.name}`, it.name), it.description && hint(it.description)],
              "lead",
            ],
            ["State", buildState],
            ["Policy", policyLink],
            ["Created", (it) => timeAgo(it.created_at), "number muted"],
          ])
        : none,
    ),
  ];
}

/** @param {Domain} domain */
export function policyLink({ name, policy_version }) {
  return link(path`#/policies/domain/${name}`, policy_version ? `Version ${policy_version}` : "The defaults");
}

function create() {
  const [name, description] = [h("input", { required: true, maxlength: 100 }), h("input")];
  ask("New domain", [field("Name", name), field("Description", description)], "Create", async () => {
    /** @type {Domain} */
    const domain = await send("POST", "domains", {
      name: name.value.trim(),
      description: description.value || null,
    });
    location.hash = path`#/domains/${domain.name}`;
  });
}
