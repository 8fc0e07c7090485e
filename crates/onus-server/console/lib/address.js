// The part of a page's state that belongs in its address, so that Back, a reload and a colleague all see the same.

import { withQuery } from "./api.js";

export const queryOfPage = () => new URLSearchParams(location.hash.split(/\?(.*)/s)[1]);

/** This page's address with `changes`. An empty value takes its parameter out. @param {Record<string, string | number | null>} changes */
export const addressWith = (changes) =>
  withQuery(location.hash.split("?")[0] || "#/", { ...Object.fromEntries(queryOfPage()), ...changes });

/** Changes the address without drawing the page again. @param {Record<string, string | number | null>} changes */
export function remember(changes) {
  history.replaceState(history.state, "", addressWith(changes));
}
