// Edits that are not saved. They stay in this browser, for their author alone, through reloads and sign-outs.

/** @typedef {{ text: string, base: number }} KeptDraft */

/** Those that the browser had no room for. @type {Map<string, KeptDraft>} */
const unstored = new Map();

addEventListener("beforeunload", (event) => {
  if (unstored.size) event.preventDefault();
});

/** @param {Session} session @param {string} subject */
export function draftOf({ instance_id, token }, subject) {
  const key = `onus.draft ${instance_id} ${token.principal} ${subject}`;
  return {
    /** @returns {KeptDraft | null} */
    get: () => unstored.get(key) ?? JSON.parse(localStorage.getItem(key) ?? "null"),
    /** @param {KeptDraft} draft */
    set(draft) {
      try {
        localStorage.setItem(key, JSON.stringify(draft));
        unstored.delete(key);
      } catch {
        unstored.set(key, draft);
      }
    },
    forget() {
      unstored.delete(key);
      localStorage.removeItem(key);
    },
  };
}
