// A policy as JSON for the editor, and a term as TOML for the settings.

import { holdsOthers } from "./json.js";

const WIDTH = 56;

/**
 * JSON in which whatever fits on a line stays on one.
 * @param {unknown} value
 * @param {string} [indent]
 * @param {number} [taken] How much of the first line is in use.
 * @returns {string}
 */
export function prettyJson(value, indent = "", taken = 0) {
  const flat = oneLine(value, (name) => `${JSON.stringify(name)}: `, JSON.stringify);
  if (!holdsOthers(value) || taken + flat.length <= WIDTH) return flat;
  const inner = `${indent}  `;
  const lines = Object.entries(value).map(([name, member]) => {
    const start = Array.isArray(value) ? inner : `${inner}${JSON.stringify(name)}: `;
    return start + prettyJson(member, inner, start.length);
  });
  return lines.length ? `${flat.at(0)}\n${lines.join(",\n")}\n${indent}${flat.at(-1)}` : flat;
}

/**
 * The table that makes `term` the profile `name`.
 * @param {string} name
 * @param {Json[]} term
 */
export function profileToml(name, term) {
  const lines = term.map((part) => `  ${oneLine(part, (key) => `${tomlKey(key)} = `, tomlScalar)},\n`);
  return `[profiles.${tomlKey(name)}]\npolicy_ir = [\n${lines.join("")}]`;
}

/**
 * @param {unknown} value
 * @param {(name: string) => string} key
 * @param {(value: unknown) => string} scalar
 * @returns {string}
 */
function oneLine(value, key, scalar) {
  if (!holdsOthers(value)) return scalar(value);
  if (Array.isArray(value)) return `[${value.map((item) => oneLine(item, key, scalar)).join(", ")}]`;
  const members = Object.entries(value).map(([name, member]) => key(name) + oneLine(member, key, scalar));
  return `{${members.join(", ")}}`;
}

/** @param {string} name */
const tomlKey = (name) => (/^[\w-]+$/.test(name) ? name : tomlScalar(name));

/** TOML's integers have 64 bits, and its strings no raw DEL. @param {unknown} value */
function tomlScalar(value) {
  const text = JSON.stringify(value);
  if (/^-?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) !== BigInt(text)) return `${text}.0`;
  return text.replaceAll("\x7f", "\\u007f");
}
