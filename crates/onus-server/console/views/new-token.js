// Making a token, with all that it can be given.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { ask, field, select } from "../widgets/controls.js";
import { hint } from "../widgets/display.js";

/** @param {string[]} values @returns {[string, string][]} */
const worded = (values) => values.map((value) => [value, capitalised(value)]);

/** @param {string[]} domains @param {(made: Token & { token: string }) => Promise<void>} onMade */
export function askForNewToken(domains, onMade) {
  const [name, role] = [
    h("input", { required: true, maxlength: 200 }),
    select(worded(["caller", "reviewer", "auditor", "admin"])),
  ];
  const boxes = domains.map((value) => h("input", { type: "checkbox", value }));
  const [anyDomain, anyActor] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];
  const actors = h("textarea", { rows: 2, placeholder: "One on each line" });
  const [budget, rate] = [
    h("input", { type: "number", min: 0, step: "any", placeholder: "None" }),
    h("input", { type: "number", min: 1, placeholder: "No limit" }),
  ];
  const domainChoice = () =>
    select([["", "None"], ...domains.map((it) => /** @type {[string, string]} */ ([it, it]))]);
  const [period, guard, mode, tools] = [
    select(worded(["month", "day", "total"])),
    domainChoice(),
    select(worded(["enforce", "shadow"])),
    domainChoice(),
  ];
  const envelope = h("input", { class: "mono", spellcheck: "false", placeholder: '["min_tier", "partner"]' });

  const grants = h(
    "fieldset",
    "stack",
    h(
      "fieldset",
      "row",
      h("legend", {}, "Domains"),
      boxes.map((box) => h("label", "check", box, box.value)),
      h("label", "check", anyDomain, "Any domain"),
    ),
    field("Actors", actors),
    h("label", "check", anyActor, "Any actor, on the caller's word"),
    h("div", "pair", field("Budget, in US dollars", budget), field("Budget's period", period)),
    h("div", "pair", field("Answer guard", guard), field("Guard's mode", mode)),
    h("div", "pair", field("Tool policy", tools), field("Calls a minute", rate)),
    field("Envelope", envelope),
    hint("A caller has no domain and no actor that it is not given."),
  );
  // A field that is only hidden is still validated.
  role.addEventListener("change", () => (grants.hidden = grants.disabled = role.value !== "caller"));

  const given = () => ({
    domains: anyDomain.checked ? "any" : boxes.filter((box) => box.checked).map((box) => box.value),
    actors: anyActor.checked
      ? "any"
      : actors.value
          .split("\n")
          .map((it) => it.trim())
          .filter(Boolean),
    grant: {
      budget: budget.value
        ? { limit_nanousd: Math.round(budget.valueAsNumber * 1e9), period: period.value }
        : undefined,
      calls_per_minute: rate.valueAsNumber || undefined,
      guard: guard.value ? { domain: guard.value, mode: mode.value } : undefined,
      tools: tools.value || undefined,
      envelope: envelope.value.trim() || undefined,
    },
  });
  ask("New token", [h("div", "pair", field("Name", name), field("Role", role)), grants], "Create", async () =>
    onMade(
      await send("POST", "tokens", {
        name: name.value.trim(),
        role: role.value,
        ...(grants.hidden ? {} : given()),
      }),
    ),
  );
}
