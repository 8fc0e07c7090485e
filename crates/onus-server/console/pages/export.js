// What an auditor takes away, and the commands that check it.

import { remember } from "../lib/address.js";
import { download, get, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, plural, shellWord } from "../lib/format.js";
import { field, form, select, snippet } from "../widgets/controls.js";
import { card, code, disclosure, failure, heading, hint, notice } from "../widgets/display.js";

/** @type {Record<string, string>} */
const FILE_NAMES = { jsonl: "chain.jsonl", csv: "chain.csv", oscal: "assessment-results.json" };
/** What each allowance accepts. @type {[keyof AuditNeeds, string][]} */
const ALLOWANCES = [
  ["purged", "decisions whose content retention has removed"],
  ["before_period", "approvals and totals that rest on records before the period"],
  ["other_claims_engine", "the claims of an earlier release, which only that release can check again"],
];

/** @type {Page} */
export async function exportPage({ session, query, signal }) {
  const trust = `--keys keys.pem --instance-id ${shellWord(session.instance_id)}`;
  const [since, until] = ["since", "until"].map((name) =>
    h("input", { type: "date", value: query.get(name) }),
  );
  const format = select(
    [
      ["jsonl", "JSON lines, which can be verified"],
      ["csv", "CSV, for a spreadsheet"],
      ["oscal", "OSCAL assessment results"],
    ],
    query.get("format"),
  );
  const [audit, verify] = [h("div", "stack"), h("div", "stack")];
  const period = () => ({ since: since.value, until: until.value });
  const bundle = () => withQuery("export/bundle", period());

  async function advise() {
    const asked = bundle();
    const advice = await get(withQuery("export/needs", period()), signal).then(
      (needs) => auditAdvice(needs, trust, asked),
      failure,
    );
    if (asked !== bundle()) return;
    fill(audit, advice);
    if (format.value !== "jsonl") fill(verify, hint("This format is for reading. It cannot be verified."));
    else if (since.value)
      fill(
        verify,
        hint(
          "Records that start after record 0 cannot be verified alone. The bundle of the same period can.",
        ),
      );
    else fill(verify, snippet(`onus-verify chain.jsonl ${trust} --require-complete`));
  }

  const onchange = () => {
    remember({ ...period(), format: format.value });
    advise();
  };
  await advise();
  return [
    heading("Export", "Evidence that an auditor can check offline, without trusting this server."),
    h("div", { class: "filters", onchange }, field("From (UTC)", since), field("Before (UTC)", until)),
    h(
      "div",
      { class: "columns even top", onchange },
      card(
        "Audit bundle",
        h(
          "p",
          "muted",
          "The records, with their evidence packages and knowledge bases. The audit checks every signature and link, then makes every decision again.",
        ),
        form(null, "Download the bundle", (output) => save(bundle(), "bundle.tar", output)),
        h("h3", {}, "Check it"),
        audit,
      ),
      h(
        "div",
        "stack wide",
        card(
          "Public keys",
          h(
            "p",
            "muted",
            "Every key that this instance has had. Hand them and the instance's id to an auditor by another way than the export, or the check proves nothing.",
          ),
          form(null, "Download the keys", (output) => save("evidence/public-keys", "keys.pem", output)),
        ),
        card(
          "Records",
          form(field("Format", format), "Download the records", (output) =>
            save(
              withQuery("export", { format: format.value, ...period() }),
              FILE_NAMES[format.value],
              output,
            ),
          ),
          h("h3", {}, "Check it"),
          verify,
        ),
      ),
    ),
  ];
}

/** @param {AuditNeeds} needs @param {string} trust @param {string} target */
function auditAdvice(needs, trust, target) {
  if (!needs.records) return notice("warn", "No record is in this period.");
  const allowed = ALLOWANCES.filter(([name]) => needs[name]);
  const reader = needs.reader && shellWord(needs.usual_reader);
  const lines = [
    reader && `onus reader fetch ${reader}`,
    'folder=$(mktemp -d) && tar -xf bundle.tar -C "$folder"',
    [
      `onus audit "$folder/bundle" ${trust}`,
      reader && `--reader ${reader}`,
      ...allowed.map(([name]) => `--allow ${name}`),
    ]
      .filter(Boolean)
      .join(" "),
  ];
  const address = shellWord(new URL(`api/${target}`, location.href).href);
  return [
    snippet(lines.filter(Boolean).join("\n")),
    hint(`It holds ${plural(needs.records, "record")}.`),
    allowed.map(([name, what]) => hint(code(`--allow ${name}`), ` accepts, and lists, ${what}.`)),
    reader && hint("Add a ", code("--reader"), " for any other model that a domain names."),
    disclosure("Fetch a long chain without the browser", () =>
      snippet(`curl --fail -H "Authorization: Bearer $ONUS_TOKEN" -o bundle.tar ${address}`),
    ),
  ];
}

/** @param {string} target @param {string} name @param {HTMLElement} output */
async function save(target, name, output) {
  const progress = h("p", { class: "hint", "aria-live": "off" }, "Preparing…");
  let received = 0;
  fill(output, progress);
  await download(target, name, (size) => fill(progress, `${bytes((received = size))} so far…`));
  return notice("good", `Saved ${name}, ${bytes(received)}.`);
}
