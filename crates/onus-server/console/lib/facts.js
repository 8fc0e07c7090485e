// Places among an action's facts, written as a policy writes them.

import { holdsOthers } from "./json.js";

const STEP = /\['(.*?)'\]|\.([^.[\]]+)|\[(\d+|\*)\]/gs;

/** The values that a computed fact read. @param {Question["facts_input"]} facts @param {string} input */
export function valuesAt(facts, input) {
  if (facts && Object.hasOwn(facts, input)) return [facts[input]].filter((value) => value !== null);
  /** @type {Json[]} */
  let values = [facts ?? null];
  for (const [, quoted, name, index] of (input.startsWith("['") ? input : `.${input}`).matchAll(STEP)) {
    const members = values.flatMap((value) => (holdsOthers(value) ? Object.entries(value) : []));
    values = members
      .filter(([key]) => index === "*" || key === (quoted ?? name ?? index))
      .map(([, it]) => it);
  }
  return values.filter((value) => value !== null);
}

/**
 * Each value that holds no other, with its place.
 * @param {Json} value
 * @returns {Generator<[place: string, value: Json]>}
 */
export function* leaves(value, place = "") {
  const members = holdsOthers(value) ? Object.entries(value) : [];
  if (place && !members.length) yield [place, value];
  for (const [key, member] of members) {
    const named = /^[\w-]+$/.test(key) ? `${place && "."}${key}` : `[${JSON.stringify(key)}]`;
    yield* leaves(member, place + (Array.isArray(value) ? `[${key}]` : named));
  }
}
