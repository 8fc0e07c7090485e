// The filters of the list of records, and the request that they stand for.

import { get, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised, words } from "../lib/format.js";
import { field, select } from "../widgets/controls.js";

const PAGE = 50;

export const KINDS = new Map([
  ["decision.decide", "Action"],
  ["evidence.evaluate", "Claim check"],
  ["routing.route", "Route"],
]);
const REASONS =
  "auth_error bad_request bad_response content_filter context_overflow model_unavailable network_error payment_required rate_limit server_error stream_interrupted timeout unknown";

/** @param {string[]} values @returns {[string, string][]} */
const options = (values) => values.map((value) => [value, capitalised(words(value.toLowerCase()))]);

/** @param {URLSearchParams} query @param {Token[] | false} tokens False for someone who sees only their own records. */
export function filterControls(query, tokens) {
  /** @param {string} name @param {string} type @param {import("../lib/dom.js").Attributes} [more] */
  const input = (name, type, more) => h("input", { name, type, value: query.get(name), ...more });
  /** An address may name what is not offered, such as a caller with no token. @param {string} name @param {[string, string][]} offered */
  function choice(name, offered) {
    const given = query.get(name) ?? "";
    const all = offered.some(([value]) => value === given) ? offered : [...offered, ...options([given])];
    return Object.assign(select(all, given), { name });
  }
  /** @type {[string, string][]} */
  const callers = (tokens || []).map((it) => [it.principal, it.name + (it.revoked_at ? " (revoked)" : "")]);
  return [
    field("Words", input("text", "search", { placeholder: "Whole words of a text or facts" })),
    field("Actor", input("actor", "search")),
    field("Domain", input("domain", "search")),
    tokens && field("Caller", choice("caller", [["", "Anyone"], ...callers])),
    field("Kind", choice("kind", [["", "All decisions"], ...KINDS, ["any", "Every record"]])),
    field("Outcome", choice("decision", [["", "Any"], ...options(["ALLOW", "REVIEW", "DENY"])])),
    field(
      "Call's failure",
      choice("failure", [
        ["", "No filter"],
        ["any", "Any failure"],
        ["unserved", "Not served"],
        ...options(["withheld", ...REASONS.split(" ")]),
      ]),
    ),
    field("From (UTC)", input("since", "datetime-local", { max: "9999-12-30T00:00" })),
    field("Before (UTC)", input("until", "datetime-local", { max: "9999-12-30T00:00" })),
  ];
}

/**
 * The page that an address names, newest first: from the record `older` down, or from `newer` up.
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @param {(seq: number) => void} onProgress Told how far a slow search has come.
 */
export async function findRecords(query, signal, onProgress) {
  const { kind, text, actor, domain, caller, decision, failure, since, until, older, newer } =
    Object.fromEntries(query);
  // Only a routed call can fail.
  if (failure && KINDS.has(kind) && kind !== "routing.route")
    return { records: [], newer: null, older: null };
  const filters = {
    ...{
      text,
      actor,
      domain,
      caller,
      decision,
      failure,
      since: since && `${since}Z`,
      until: until && `${until}Z`,
    },
    // A call's failures are in its outcome, which is no verdict.
    type: kind === "any" || failure ? null : "verdict",
    capability: KINDS.has(kind) && !failure ? kind : null,
    order: newer ? "asc" : null,
  };
  /** @type {Summary[]} */
  const records = [];
  /** @type {string | number | null} */
  let cursor = newer ?? older;
  for (;;) {
    /** @type {{ records: Summary[], next_cursor: number | null, is_partial: boolean }} */
    const page = await get(
      withQuery("records", { ...filters, cursor, limit: PAGE - records.length }),
      signal,
    );
    records.push(...page.records);
    cursor = page.next_cursor;
    if (!page.is_partial || cursor === null || records.length === PAGE) break;
    onProgress(cursor);
  }
  return newer
    ? { records: records.reverse(), newer: cursor, older: Number(newer) - 1 }
    : { records, newer: older ? Number(older) + 1 : null, older: cursor };
}
