// A table of any length, a page at a time, whose filter and page are in the address.

import { queryOfPage, remember } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { button } from "./controls.js";
import { hint, table } from "./display.js";

const PAGE = 50;

/**
 * @template Row
 * @param {string} noun What a row is. It names the parameters too.
 * @param {Row[]} rows
 * @param {import("./display.js").Column<Row>[]} columns
 * @param {(row: Row) => string} textOf What the filter reads.
 */
export function pagedTable(noun, rows, columns, textOf) {
  if (rows.length <= PAGE) return table(rows, columns);
  const [query, body, status] = [queryOfPage(), h("div"), hint()];
  const label = `Filter the ${noun}s`;
  const filter = h("input", {
    type: "search",
    value: query.get(noun),
    "aria-label": label,
    placeholder: label,
  });
  let page = Number.parseInt(query.get(`${noun}_page`) ?? "") || 1;
  const [earlier, later] = [button("Previous", () => show(page - 1)), button("Next", () => show(page + 1))];

  /** @param {number} wanted */
  function show(wanted) {
    const found = rows.filter((row) => textOf(row).toLowerCase().includes(filter.value.trim().toLowerCase()));
    const pages = Math.max(Math.ceil(found.length / PAGE), 1);
    page = Math.min(Math.max(wanted, 1), pages);
    const [first, last] = [(page - 1) * PAGE, Math.min(page * PAGE, found.length)];
    fill(body, found.length > 0 && table(found.slice(first, last), columns));
    fill(
      status,
      found.length
        ? `${count(first + 1)} to ${count(last)} of ${plural(found.length, noun)}`
        : "Nothing matches.",
    );
    [earlier.ariaDisabled, later.ariaDisabled] = [String(page === 1), String(page === pages)];
    if (body.isConnected) remember({ [noun]: filter.value, [`${noun}_page`]: page > 1 ? page : null });
  }

  filter.addEventListener("input", () => show(1));
  status.role = "status";
  show(page);
  return [filter, body, h("div", "row apart", status, h("div", "row", earlier, later))];
}
