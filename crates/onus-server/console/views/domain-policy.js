// The bench for a domain's policy: edit, try, backtest, compare and save.

import { get, getExactly, path, Refusal, send, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { draftOf } from "../lib/drafts.js";
import { parseExactly } from "../lib/json.js";
import { moment } from "../lib/format.js";
import { prettyJson } from "../lib/notation.js";
import { mayChange } from "../lib/roles.js";
import { action, ask, button, field, form, outlet, tabs } from "../widgets/controls.js";
import { card, hint, notice } from "../widgets/display.js";
import { backtestPanel } from "./backtest.js";
import { stalenessOf } from "./build-state.js";
import { changesView, comparePanel } from "./changes.js";
import { admitted, openDraft } from "./draft.js";
import { judgementView } from "./judgement.js";

/** What a domain with no policy decides under. */
const DEFAULTS = { format: "earl-domain-policy/1", name: "default dispositions" };

/** @param {string} name @param {Visit} visit */
export async function domainPolicyBench(name, { session, signal }) {
  const target = path`domains/${name}/policy`;
  /** Newest first. @returns {Promise<PolicyVersion[]>} */
  const history = async () =>
    /** @type {{ versions: PolicyVersion[] }} */ (
      await getExactly(`${target}/versions`, signal)
    ).versions.reverse();
  /** @type {Domain} */
  const { id } = await get(path`domains/${name}`, signal);
  let versions = await history();
  const inForce = () => prettyJson(versions[0]?.policy ?? DEFAULTS);
  const draft = openDraft(draftOf(session, `domains/${id}`), inForce(), versions[0]?.version ?? 0, (policy) =>
    send("POST", `${target}/trial`, { policy }),
  );
  const [output, standing] = [outlet(), hint()];
  const showStanding = () =>
    fill(
      standing,
      versions.length
        ? `Version ${versions[0].version} has been in force since ${moment(versions[0].created_at)} UTC.`
        : "No policy is saved, so the default dispositions apply.",
    );
  const compare = comparePanel(draft, () =>
    versions.length
      ? versions.map((it) => [`Version ${it.version}`, prettyJson(it.policy)])
      : [["The defaults", inForce()]],
  );

  const newest = () => versions[0]?.version ?? 0;
  /** @param {number} version */
  const textOf = (version) => prettyJson(versions.find((it) => it.version === version)?.policy ?? DEFAULTS);
  function followNewest() {
    draft.rebase(inForce(), newest());
    showStanding();
    compare.refresh();
  }

  /** Both texts are kept: theirs as a version, and this one as the draft. */
  function conflict() {
    const goOn = () => {
      followNewest();
      fill(output, notice("info", `The draft now follows version ${newest()}. Review it, and save.`));
    };
    return [
      notice(
        "warn",
        `Version ${newest()} was saved while you were editing. Nothing of yours was saved, and your draft is kept.`,
      ),
      h("h3", {}, `What changed from version ${draft.base()} to ${newest()}`),
      changesView(textOf(draft.base()), inForce()),
      hint("Put into your draft whatever of that should stay. Saving replaces the whole policy."),
      h("div", "row", button(`Go on from version ${newest()}`, goOn)),
    ];
  }

  /** @param {string} text */
  async function save(text) {
    try {
      await send("PUT", withQuery(target, { base_version: draft.base() }), text);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 409)) throw error;
      versions = await history();
      return conflict();
    }
    versions = await history();
    followNewest();
    draft.revert();
    return notice("good", `Saved as version ${newest()}.`);
  }

  async function review() {
    const text = await draft.checked();
    versions = await history();
    const tidy = prettyJson(parseExactly(text));
    if (versions.length && tidy === inForce())
      return notice("info", "The draft is the policy in force already.");
    if (draft.base() !== newest()) return conflict();
    const effect = `Every decision on ${name} uses it from now on. Deployments keep the policy that they were frozen with.`;
    ask(
      `Put version ${newest() + 1} in force?`,
      [h("p", "muted", effect), changesView(inForce(), tidy)],
      "Put in force",
      async () => void fill(output, await save(text)),
    );
  }

  showStanding();
  return [
    card(
      [`Policy of ${name}`, draft.marker],
      draft.view,
      output,
      h(
        "div",
        "row apart",
        standing,
        mayChange(session)
          ? action("Review and save", output, review, "primary")
          : hint("Only an admin can save."),
      ),
    ),
    tabs([
      ["Try", tryPanel(name, draft, versions[0]?.policy)],
      [
        "Backtest",
        backtestPanel("the decisions of this domain, and not of its deployments,", draft, (text) => ({
          domain: name,
          policy: parseExactly(text),
        })),
      ],
      ["Compare", compare.view, compare.refresh],
    ]),
  ];
}

/** @param {string} domain @param {import("./draft.js").Draft} draft @param {Policy} [saved] */
function tryPanel(domain, draft, saved) {
  const rules = saved?.authority?.actions ?? [];
  const text = h("textarea", {
    rows: 3,
    required: true,
    placeholder: "An answer, or the grounds for an action",
  });
  const [name, actor] = [
    h("input", { list: "actions", placeholder: "None" }),
    h("input", { list: "actors" }),
  ];
  const facts = h("input", { class: "mono", placeholder: '{"amount": 120}', spellcheck: "false" });
  /** @param {string} id @param {string[]} values */
  const suggestions = (id, values) =>
    h(
      "datalist",
      { id },
      [...new Set(values)].map((value) => h("option", { value })),
    );
  const fields = [
    field("Text", text),
    h("div", "pair", field("Action", name), field("Actor", actor)),
    field("Facts, as JSON", facts),
    suggestions(
      "actions",
      rules.map((rule) => rule.action),
    ),
    suggestions(
      "actors",
      rules.flatMap((rule) => rule.actors ?? []),
    ),
  ];
  return form(fields, "Try the draft", async () => {
    const [policy, facts_input] = [draft.text(), parsedFacts(facts.value)];
    if (!name.value && (actor.value || facts_input))
      throw new Error("an actor and facts belong to an action; name one");
    const request = {
      text: text.value,
      action: name.value || undefined,
      actor: actor.value || null,
      facts_input,
    };
    /** @type {Judgement | null} */
    const result = admitted(await send("POST", path`domains/${domain}/policy/trial`, { policy, request }));
    return (
      result &&
      draft.resultOf(policy, await stalenessOf(domain), judgementView(result, request, JSON.parse(policy)))
    );
  });
}

/** @param {string} text @returns {Record<string, Json> | null} */
function parsedFacts(text) {
  try {
    return parseExactly(text.trim() || "null");
  } catch (cause) {
    throw new Error('the facts must be a JSON object, such as {"amount": 120}', { cause });
  }
}
