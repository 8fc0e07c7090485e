// Building the page. A string is only ever a text node or an attribute's value.

/** @typedef {Record<string, string | number | boolean | null | undefined | EventListener>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] A string stands for the class. `onNAME` adds a listener.
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(withAttributes(element, attributes), children);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  /** @param {Child} child */
  const add = (child) => (Array.isArray(child) ? child.forEach(add) : child && fragment.append(child));
  add(children);
  element.replaceChildren(fragment);
  return element;
}

/**
 * The same, unless nothing would change. So a refresh leaves a selection alone.
 * @param {Element} element
 * @param {...Child} children
 */
export function refill(element, ...children) {
  const next = fill(/** @type {Element} */ (element.cloneNode()), children);
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}

/**
 * Sets a share from 0 to 1 for the style sheet, since the content security policy refuses `style`.
 * @param {HTMLElement} element
 * @param {number} share
 */
export function sized(element, share) {
  element.style.setProperty("--share", String(share || 0));
  return element;
}

/**
 * Makes `items` one tab stop, within which the arrow keys move.
 * @param {HTMLElement[]} items
 * @param {number} start
 */
export function rove(items, start) {
  items.forEach((item, index) => {
    item.tabIndex = index === start ? 0 : -1;
    item.addEventListener("focus", () => items.forEach((each) => (each.tabIndex = each === item ? 0 : -1)));
    item.addEventListener("keydown", (event) => {
      const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      if (next === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      items.at(next % items.length)?.focus();
    });
  });
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes | string} attributes
 */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(
    typeof attributes === "string" ? { class: attributes } : attributes,
  )) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return element;
}
