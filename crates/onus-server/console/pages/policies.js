// The choice of a domain's policy or a routing profile, above the bench for it.

import { get, path, Refusal } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { domainPolicyBench } from "../views/domain-policy.js";
import { profileBench } from "../views/profile.js";
import { heading, link } from "../widgets/display.js";

/** @type {Page} */
export async function policiesPage(visit) {
  /** @type {[{ domains: Domain[] }, Routing]} */
  const [{ domains }, routing] = await Promise.all([
    get("domains", visit.signal),
    get("routing", visit.signal),
  ]);
  const [kind, name] = visit.parts.length
    ? visit.parts
    : domains.length
      ? ["domain", domains[0].name]
      : ["profile", "default"];
  const groups = [
    { kind: "domain", title: "Domains", names: domains.map((domain) => domain.name) },
    { kind: "profile", title: "Routing profiles", names: Object.keys(routing.profiles) },
  ];
  if (!groups.some((group) => group.kind === kind && group.names.includes(name))) {
    throw new Refusal(404, "there is no such domain or profile");
  }
  const choices = groups.map(
    (group) =>
      group.names.length > 0 &&
      h(
        "div",
        "row",
        h("span", "hint", group.title),
        group.names.map((each) => {
          const choice = link(path`#/policies/${group.kind}/${each}`, each);
          choice.ariaCurrent = group.kind === kind && each === name ? "page" : null;
          return choice;
        }),
      ),
  );
  return [
    heading("Policies", "Edit a draft, try it, and see what it would have changed. Trying records nothing."),
    h("nav", { class: "choices", "aria-label": "Policies" }, choices),
    h(
      "div",
      "columns even top",
      kind === "domain" ? await domainPolicyBench(name, visit) : profileBench(name, routing, visit.session),
    ),
  ];
}
