// Choosing files, by a dialog or by dropping them.

import { h } from "../lib/dom.js";
import { button, field } from "./controls.js";

export const SOURCE_KINDS = ".md,.markdown,.txt,.pdf,.docx,.html,.htm,.csv,.tsv,.xlsx,.json,.jsonl";

/** @param {string} label @param {import("../lib/dom.js").Attributes} attributes */
export function filePicker(label, attributes) {
  const input = h("input", { type: "file", ...attributes });
  function clear() {
    input.value = "";
    remove.hidden = true;
  }
  const remove = Object.assign(button("Remove the chosen files", clear, "link"), { hidden: true });
  const offerRemoval = () => (remove.hidden = !input.files?.length);
  input.addEventListener("change", offerRemoval);
  const view = h("div", "drop", field(label, input), remove);
  view.addEventListener("dragover", (event) => event.preventDefault());
  view.addEventListener("drop", (event) => {
    event.preventDefault();
    input.files = event.dataTransfer?.files ?? null;
    offerRemoval();
  });
  return { view, files: () => [...(input.files ?? [])], clear };
}

/** A file's bytes, for the server to read. @param {File} file @returns {Promise<{ base64: string }>} */
export function contentOf(file) {
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([file]));
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve({ base64: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`the file ${file.name} cannot be read`));
  });
}
