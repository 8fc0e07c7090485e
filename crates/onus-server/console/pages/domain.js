// One domain: its files, its build, and what it knows.

import { get, path, send, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, moment, plural, words } from "../lib/format.js";
import { mayChange } from "../lib/roles.js";
import { expectationsView } from "../views/comparison.js";
import { action, field, form, outlet } from "../widgets/controls.js";
import {
  card,
  code,
  digest,
  empty,
  heading,
  hint,
  link,
  notice,
  properties,
  table,
} from "../widgets/display.js";
import { buildState, policyLink } from "./domains.js";

const ROWS_SHOWN = 200;

/** @type {Page} */
export async function domainPage({ session, parts: [name], signal }) {
  const target = path`domains/${name}`;
  const [output, details, listing] = [outlet(), h("div"), h("div", "stack")];

  async function refresh() {
    /** @type {[Domain, { files: Record<string, { bytes: number, sha256: string }> }]} */
    const [domain, { files }] = await Promise.all([get(target, signal), get(`${target}/sources`, signal)]);
    fill(
      details,
      properties([
        ["State", buildState(domain)],
        ["Policy", policyLink(domain)],
        ["Revision", String(domain.revision)],
        ["Created", `${moment(domain.created_at)} UTC`],
      ]),
    );
    fill(
      listing,
      Object.keys(files).length
        ? capped(Object.entries(files), [
            ["File", ([file]) => file, "lead"],
            ["Digest", ([, it]) => digest(it.sha256), "muted"],
            ["Size", ([, it]) => bytes(it.bytes), "number muted"],
          ])
        : empty("No files yet", "A domain needs Markdown, text or CSV sources, and then a build."),
    );
    return domain;
  }

  const build = async () => {
    /** @type {Build} */
    const built = await send("POST", `${target}/build`);
    await refresh();
    return buildView(built);
  };
  const test = async () => card("Curriculum", expectationsView(await send("POST", `${target}/test`)));
  const freeze = async () => {
    /** @type {FrozenPackage} */
    const { codename } = await send("POST", `${target}/freeze`, {});
    return notice("good", `Frozen as ${codename}. `, link("#/deployments", "Deploy it"));
  };
  const domain = await refresh();
  const isAdmin = mayChange(session);
  return [
    link("#/domains", "← Domains"),
    heading(
      domain.name,
      domain.description ?? "Decisions use its last build and its newest policy.",
      action("Test the curriculum", output, test),
      isAdmin && [action("Freeze", output, freeze), action("Build", output, build, "primary")],
    ),
    output,
    h(
      "div",
      "columns top",
      h("div", "stack wide", card("Files", listing), card("What it knows", factsForm(target))),
      h(
        "div",
        "stack wide",
        card("Details", details),
        isAdmin && card("Add files", uploadForm(target, refresh)),
      ),
    ),
  ];
}

/** @param {Build} build */
function buildView({ report: { sources, facts, gap_count, gaps }, warnings }) {
  return card(
    "Build",
    notice("good", `Read ${plural(facts, "fact")} from ${plural(sources, "source")}.`),
    warnings.map((warning) => notice("warn", warning)),
    gap_count > 0 && [
      h("p", {}, `${plural(gap_count, "place")} did not become facts in full.`),
      capped(gaps, [
        ["Text", (it) => it.excerpt, "lead"],
        ["Why", (it) => words(it.reason)],
        ["Place", (it) => `${it.file}, line ${it.line}`, "muted"],
      ]),
    ],
  );
}

/** @param {string} target */
function factsForm(target) {
  const entity = h("input", { required: true, placeholder: "A name in the sources" });
  return form(field("Entity", entity), "Show its facts", async () => {
    /** @type {{ facts: { statement: string, source: Citation }[] }} */
    const { facts } = await get(withQuery(`${target}/facts`, { entity: entity.value }));
    return capped(facts, [
      ["Read as", (it) => it.statement, "lead"],
      [
        "Source",
        ({ source }) => [source.sentence, hint(`${source.file}, ${source.place ?? `line ${source.line}`}`)],
      ],
    ]);
  });
}

/** @param {string} target @param {() => Promise<unknown>} refresh */
function uploadForm(target, refresh) {
  const picker = h("input", {
    type: "file",
    multiple: true,
    required: true,
    accept: ".md,.txt,.pdf,.docx,.html,.htm,.csv,.xlsx,.json,.toml,.jsonl",
  });
  const advice = hint(
    "Documents go to ",
    code("corpus/"),
    " and tables to ",
    code("facts/"),
    ". A file replaces one of the same name.",
  );
  return form([field("Files to add", picker), advice], "Upload", async () => {
    const files = await Promise.all(
      [...(picker.files ?? [])].map(async (file) => [placeOf(file.name), await contentOf(file)]),
    );
    await send("POST", `${target}/sources`, { files: Object.fromEntries(files) });
    picker.value = "";
    await refresh();
    return notice(
      "good",
      `Stored ${plural(files.length, "file")}. Build the domain to decide on the change.`,
    );
  });
}

/** @param {string} name */
const placeOf = (name) =>
  (/(\.toml|^curriculum\.jsonl|^policy\.json)$/i.test(name)
    ? ""
    : /\.(csv|xlsx)$/i.test(name)
      ? "facts/"
      : "corpus/") + name;

/** @param {File} file */
async function contentOf(file) {
  if (!/\.(pdf|docx|xlsx)$/i.test(file.name)) return textOf(file);
  const bytes = new Uint8Array(await file.arrayBuffer());
  return { base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}

/** `File.text` would replace what is not UTF-8 in silence. @param {File} file */
async function textOf(file) {
  const content = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(content);
  } catch (cause) {
    throw new Error(`the file ${file.name} is not UTF-8 text; save it as UTF-8`, { cause });
  }
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {import("../widgets/display.js").Column<Row>[]} columns
 */
function capped(rows, columns) {
  return [
    table(rows.slice(0, ROWS_SHOWN), columns),
    rows.length > ROWS_SHOWN && hint(`The first ${ROWS_SHOWN} of ${plural(rows.length, "row")}.`),
  ];
}
