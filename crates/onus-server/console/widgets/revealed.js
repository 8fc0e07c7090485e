// Text that someone may have written to mislead its reader.

import { h } from "../lib/dom.js";

/**
 * What shows nothing, passes for a space or reorders its neighbours, unless it is part of an emoji; and a letter that
 * may pass for a Latin one.
 */
const HIDDEN =
  /((?:(?![ \n\t]|(?<=\p{ExtPict})\ufe0f|(?<=\p{ExtPict}[\ufe0f\p{EMod}]?)\u200d\p{ExtPict})[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+|(?<=\p{sc=Latn})[\p{sc=Cyrl}\p{sc=Grek}]|[\p{sc=Cyrl}\p{sc=Grek}](?=\p{sc=Latn}))/u;

/** `text`, with the code point of each such character in its place. @param {string} text @returns {Child} */
export function revealed(text) {
  return text
    .split(HIDDEN)
    .map((part, index) => (index % 2 ? h("span", "code-point warn", named(part)) : part));
}

/** @param {string} text */
export const hasHidden = (text) => HIDDEN.test(text);

/** @param {string} characters */
function named(characters) {
  const runs = Array.from(characters.matchAll(/(.)\1*/gsu), ([run, one]) => {
    const point = one.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    return `U+${point}${run === one ? "" : `×${run.length / one.length}`}`;
  });
  return runs.join(" ");
}
