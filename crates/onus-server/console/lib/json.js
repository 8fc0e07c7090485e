// JSON whose numbers survive. One that JavaScript would change stays as its text, which `JSON.stringify` writes back.

/** For answers that are computed with: only a whole number that is too large stays text. @param {string} text */
export const parse = (text) =>
  keeping(text, (number, source) => /^-?\d+$/.test(source) && !Number.isSafeInteger(number));

/** For what someone wrote: every number keeps its spelling. @param {string} text */
export const parseExactly = (text) => keeping(text, (number, source) => String(number) !== source);

/** Whether it is an array or an object. @param {unknown} value @returns {value is object} */
export const holdsOthers = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON(value);

/** @param {string} text @param {(number: number, source: string) => boolean} isKept */
function keeping(text, isKept) {
  return JSON.parse(text, (_, value, { source = "" } = {}) =>
    typeof value === "number" && isKept(value, source) ? JSON.rawJSON(source) : value,
  );
}
