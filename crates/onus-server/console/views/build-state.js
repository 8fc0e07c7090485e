// Whether a domain decides on what its files now say.

import { get, path } from "../lib/api.js";
import { badge, link, notice } from "../widgets/display.js";

/** @param {Domain} domain */
export const isStale = ({ revision, built_revision }) =>
  built_revision !== null && built_revision !== revision;

/** @param {Domain} domain */
export function buildState(domain) {
  if (domain.built_revision === null) return badge("plain", "Not built");
  return isStale(domain) ? badge("warn", "Changed since its build") : badge("good", "Built");
}

/** A warning to stand above a result, if that came from a build that is out of date. @param {string} name */
export async function stalenessOf(name) {
  return (
    isStale(await get(path`domains/${name}`)) &&
    notice(
      "warn",
      "The sources have changed since the last build, which is what this used. ",
      link(path`#/domains/${name}`, `Build ${name}`),
    )
  );
}
