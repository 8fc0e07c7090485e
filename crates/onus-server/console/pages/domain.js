// One domain: its files, its build, and what it knows.

import { get, path, send, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment, plural, words } from "../lib/format.js";
import { mayChange } from "../lib/roles.js";
import { buildState, isStale, stalenessOf } from "../views/build-state.js";
import { expectationsView } from "../views/comparison.js";
import { filesView, uploadForm } from "../views/domain-files.js";
import { action, ask, button, field, form, outlet } from "../widgets/controls.js";
import { card, heading, hint, link, notice, properties } from "../widgets/display.js";
import { pagedTable } from "../widgets/paged.js";
import { policyLink } from "./domains.js";

/** @type {Page} */
export async function domainPage({ session, parts: [name], signal }) {
  const [target, isAdmin] = [path`domains/${name}`, mayChange(session)];
  const [output, details, listing] = [outlet(), h("div"), h("div", "stack")];
  /** @type {Domain} */
  let domain;

  async function refresh() {
    /** @type {[Domain, { files: Record<string, StoredFile> }]} */
    const [now, { files }] = await Promise.all([get(target, signal), get(`${target}/sources`, signal)]);
    fill(
      details,
      properties([
        ["State", buildState(now)],
        ["Policy", policyLink(now)],
        ["Revision", String(now.revision)],
        ["Created", `${moment(now.created_at)} UTC`],
        ["Records", link(withQuery("#/decisions", { domain: now.name }), "Its decisions")],
      ]),
    );
    fill(listing, filesView(name, files, isAdmin && refresh));
    return (domain = now);
  }

  async function build() {
    /** @type {Build} */
    const built = await send("POST", `${target}/build`);
    await refresh();
    return buildView(built);
  }

  async function freezeAsBuilt() {
    /** @type {FrozenPackage} */
    const { codename } = await send("POST", `${target}/freeze`, {});
    return notice("good", `Frozen as ${codename}. `, link("#/deployments", "Deploy it"));
  }

  async function freeze() {
    if (!isStale(await refresh())) return freezeAsBuilt();
    const why = h(
      "p",
      "muted",
      "Its files have changed since its last build. The new build also decides from now on.",
    );
    ask("Build it first?", why, "Build and freeze", async () => {
      const built = await build();
      fill(output, await freezeAsBuilt(), built);
    });
  }

  function remove() {
    const typed = h("input", { required: true, autocomplete: "off" });
    const effect = "Its files and every version of its policy go for good. Its records and deployments stay.";
    ask(
      `Delete ${domain.name}?`,
      [h("p", "muted", effect), field("Type its name", typed)],
      "Delete",
      async () => {
        if (typed.value.trim() !== domain.name) throw new Error("that is not its name");
        await send("DELETE", path`domains/${domain.id}`);
        location.hash = "#/domains";
      },
    );
  }

  const test = async () =>
    card("Curriculum", await stalenessOf(name), expectationsView(await send("POST", `${target}/test`)));
  domain = await refresh();
  return [
    link("#/domains", "← Domains"),
    heading(
      domain.name,
      domain.description ?? "Decisions use its last build and its newest policy.",
      action("Test the curriculum", output, test),
      isAdmin && [
        button("Delete", remove),
        action("Freeze", output, freeze),
        action("Build", output, build, "primary"),
      ],
    ),
    output,
    h(
      "div",
      "columns top",
      h("div", "stack wide", card("Files", listing), card("What it knows", factsForm(name))),
      h(
        "div",
        "stack wide",
        card("Details", details),
        isAdmin &&
          card(
            "Add files",
            uploadForm(() => domain, refresh),
          ),
      ),
    ),
  ];
}

/** @param {Build} build */
function buildView({ report: { sources, facts, gap_count, gaps }, warnings }) {
  const listed = gaps.length < gap_count ? ` The first ${plural(gaps.length, "place")} are listed.` : "";
  return card(
    "Build",
    notice("good", `Read ${plural(facts, "fact")} from ${plural(sources, "source")}.`),
    warnings.map((warning) => notice("warn", warning)),
    gap_count > 0 && [
      h("p", {}, `${plural(gap_count, "place")} did not become facts in full.${listed}`),
      pagedTable(
        "place",
        gaps,
        [
          ["Text", (it) => it.excerpt, "lead"],
          ["Why", (it) => words(it.reason)],
          ["Place", (it) => `${it.file}, line ${it.line}`, "muted"],
        ],
        (it) => `${it.excerpt} ${it.file}`,
      ),
    ],
  );
}

/** @param {string} name */
function factsForm(name) {
  const entity = h("input", { required: true, placeholder: "A name in the sources" });
  return form(field("Entity", entity), "Show its facts", async () => {
    /** @type {{ facts: { statement: string, source: Citation }[] }} */
    const { facts } = await get(withQuery(path`domains/${name}/facts`, { entity: entity.value }));
    /** @param {Citation} source */
    const cited = ({ sentence, file, place, line }) => [
      sentence,
      hint(`${file}, ${place ?? `line ${line}`}`),
    ];
    return [
      await stalenessOf(name),
      pagedTable(
        "fact",
        facts,
        [
          ["Read as", (it) => it.statement, "lead"],
          ["Source", (it) => cited(it.source)],
        ],
        (it) => `${it.statement} ${it.source.sentence}`,
      ),
    ];
  });
}
