// A domain's files: reading, adding, replacing and removing them.

import { get, path, send, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, plural } from "../lib/format.js";
import { ask, button, form, inform } from "../widgets/controls.js";
import { code, digest, empty, hint, notice } from "../widgets/display.js";
import { contentOf, filePicker, SOURCE_KINDS } from "../widgets/files.js";
import { pagedTable } from "../widgets/paged.js";

const CHARACTERS_SHOWN = 200_000;

/**
 * @param {string} domain
 * @param {Record<string, StoredFile>} files
 * @param {false | (() => Promise<unknown>)} onChange False if they may not be changed.
 */
export function filesView(domain, files, onChange) {
  if (!Object.keys(files).length)
    return empty("No files yet", "A domain needs documents or tables, and then a build.");
  /** @param {string} file */
  const target = (file) => withQuery(path`domains/${domain}/source`, { path: file });

  /** @param {string} file */
  async function read(file) {
    /** @type {{ text: string }} */
    const { text } = await get(target(file));
    return [
      h(
        "pre",
        { class: "file", tabindex: 0, role: "group", "aria-label": "Its text" },
        text.slice(0, CHARACTERS_SHOWN),
      ),
      text.length > CHARACTERS_SHOWN &&
        hint(`The first ${count(CHARACTERS_SHOWN)} of ${plural(text.length, "character")}.`),
      hint("This is the text as it is stored: extracted, and masked."),
    ];
  }

  /** @param {string} file @param {() => Promise<unknown>} done */
  function replace(file, done) {
    const kind = extension(file);
    const picker = filePicker("The new file", { required: true, accept: kind });
    ask(`Replace ${file}`, picker.view, "Replace", async () => {
      const [chosen] = picker.files();
      if (extension(chosen.name) !== kind)
        throw new Error(`choose a ${kind} file, or add this one and remove the old`);
      await send("POST", path`domains/${domain}/sources`, { files: { [file]: await contentOf(chosen) } });
      await done();
    });
  }

  /** @param {string} file @param {() => Promise<unknown>} done */
  function remove(file, done) {
    const effect = h("p", "muted", "Decisions use it until the domain is built again.");
    ask(
      `Remove ${file}?`,
      effect,
      "Remove",
      async () => void (await send("DELETE", target(file)).then(done)),
    );
  }

  /** @param {[string, StoredFile]} row */
  const changes = ([file]) =>
    onChange &&
    h(
      "div",
      "row",
      button("Replace", () => replace(file, onChange), "link"),
      button("Remove", () => remove(file, onChange), "link"),
    );
  return pagedTable(
    "file",
    Object.entries(files),
    [
      ["File", ([file]) => button(file, () => inform(file, read(file)), "link name"), "lead"],
      ["Digest", ([, it]) => digest(it.sha256), "muted"],
      ["Size", ([, it]) => bytes(it.bytes), "number muted"],
      ["", changes, "fit"],
    ],
    ([file]) => file,
  );
}

/** @param {() => Domain} shown The domain as the page shows it. @param {() => Promise<unknown>} onChange */
export function uploadForm(shown, onChange) {
  const picker = filePicker("Files to add", {
    multiple: true,
    required: true,
    accept: `${SOURCE_KINDS},.toml`,
  });
  const advice = hint(
    [
      "Documents go to ",
      code("corpus/"),
      " and tables to ",
      code("facts/"),
      ". A file replaces one of the same name. ",
    ],
    ["A ", code("policy.json"), " comes into force at once, as a new version."],
  );
  return form([picker.view, advice], "Upload", async () => {
    const { name, policy_version } = shown();
    const { policy = [], others = [] } = Object.groupBy(picker.files(), (file) =>
      file.name.toLowerCase() === "policy.json" ? "policy" : "others",
    );
    const names = picker.files().map((file) => file.name);
    const twice = names.find((it, index) => names.indexOf(it) < index);
    if (twice) throw new Error(`two files are named ${twice}: rename one`);
    const outcomes = [];
    if (others.length) {
      const files = await Promise.all(others.map(async (file) => [file.name, await contentOf(file)]));
      await send("POST", path`domains/${name}/sources`, { files: Object.fromEntries(files) });
      await onChange();
      outcomes.push(notice("good", `Stored ${plural(files.length, "file")}.`));
    }
    for (const file of policy) {
      const target = withQuery(path`domains/${name}/policy`, { base_version: policy_version ?? 0 });
      outcomes.push(
        await putPolicy(target, file).catch((error) => notice("bad", `${file.name}: ${error.message}`)),
      );
      await onChange();
    }
    picker.clear();
    return outcomes;
  });
}

/** @param {string} target @param {File} file */
async function putPolicy(target, file) {
  const text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  /** @type {{ version: number, warnings: string[] }} */
  const { version, warnings } = await send("PUT", target, text);
  return [
    notice("good", `The policy is in force, as version ${version}.`),
    warnings.map((it) => notice("warn", it)),
  ];
}

/** @param {string} name */
const extension = (name) => name.slice(name.lastIndexOf(".")).toLowerCase();
