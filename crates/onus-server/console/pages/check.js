// Checking an answer against a domain, or against sources that come with it.

import { remember } from "../lib/address.js";
import { decide, get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { mayRead } from "../lib/roles.js";
import { answerView } from "../views/answer.js";
import { stalenessOf } from "../views/build-state.js";
import { judgementView } from "../views/judgement.js";
import { field, form, select } from "../widgets/controls.js";
import { card, disclosure, failure, heading, hint, recordLink } from "../widgets/display.js";
import { contentOf, filePicker, SOURCE_KINDS } from "../widgets/files.js";
import { revealed } from "../widgets/revealed.js";

const PASSAGE = "the passage";

/** @type {Page} */
export async function checkPage({ session, query, signal }) {
  const [text, question] = [
    h("textarea", { rows: 7, required: true }),
    h("input", { placeholder: "Optional" }),
  ];
  const [passage, picker] = [
    h("textarea", { rows: 3 }),
    filePicker("Files", { multiple: true, accept: SOURCE_KINDS }),
  ];
  const domain = await domainChoice(session, signal);
  const result = h("section", { class: "stack wide", "aria-label": "Result", tabindex: -1 });

  /** @param {number} seq */
  async function show(seq) {
    /** @type {SignedRecord<ClaimsVerdict | null>} */
    const { payload } = await get(path`records/${seq}`, signal);
    if (payload?.capability !== "evidence.evaluate")
      throw new Error(`record ${seq} holds no check of an answer`);
    const [headline, ...grounds] = judgementView(payload.result, payload.request);
    const { sources, domain_name } = payload.request;
    const basis = sources
      ? hint(
          "Checked against ",
          revealed(new Intl.ListFormat("en").format(sources.map((it) => it.name))),
          ".",
        )
      : domain_name && mayRead(session) && (await stalenessOf(domain_name).catch(() => null));
    fill(
      result,
      headline,
      basis,
      answerView(payload.request.text ?? "", payload.result.claims ?? []),
      disclosure("Every claim", () => grounds),
      hint("This check is signed as record ", recordLink(seq), "."),
    );
    return payload.request;
  }

  /** @param {HTMLElement} output */
  async function check(output) {
    const files = await Promise.all(
      picker.files().map(async (file) => ({ name: file.name, ...(await contentOf(file)) })),
    );
    const sources = [...files, ...(passage.value.trim() ? [{ name: PASSAGE, text: passage.value }] : [])];
    const [name, asked] = [
      domain.value.trim(),
      { text: text.value, question: question.value.trim() || null },
    ];
    if (!name && !sources.length) throw new Error("choose a domain, add a file or paste a passage");
    fill(result);
    fill(output, hint("Checking. A server's first check with a reader has to fetch its model."));
    const seq = await (sources.length
      ? decide("evaluate", { ...asked, sources, domain: name || null })
      : decide(path`domains/${name}/adjudication-runs`, asked));
    if (signal.aborted) return;
    remember({ record: seq });
    await show(seq);
    result.focus();
  }

  if (query.has("record")) {
    const asked = await show(Number(query.get("record"))).catch((error) => void fill(result, failure(error)));
    [text.value, question.value, domain.value] = [
      asked?.text ?? "",
      asked?.question ?? "",
      asked?.domain_name ?? "",
    ];
    passage.value = asked?.sources?.find((it) => it.name === PASSAGE)?.text ?? "";
  }
  const against = [
    field("Domain", domain),
    picker.view,
    field("Or a passage", passage),
    hint("Files and a passage take the place of the domain's sources. Its policy still applies."),
  ];
  const fields = h(
    "div",
    "columns even top",
    h("div", "stack", field("Answer", text), field("Question", question)),
    h("div", "stack", against),
  );
  return [
    heading("Check an answer", "See which of its claims your sources support. Each check is recorded."),
    card("What to check", form(fields, "Check", check)),
    result,
  ];
}

/** A caller cannot list the domains. @param {Session} session @param {AbortSignal} signal */
async function domainChoice(session, signal) {
  /** @type {{ domains: Domain[] } | false} */
  const stored = mayRead(session) && (await get("domains", signal));
  const names = stored ? stored.domains.map(({ name }) => name) : session.token.domains;
  if (names === "any") return h("input", { placeholder: "None" });
  return select([["", "None"], ...names.map((name) => /** @type {[string, string]} */ ([name, name]))]);
}
