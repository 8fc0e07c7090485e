// Edits that are not saved. They stay in this browser, for their author alone, through reloads and sign-outs.
//
// A tab has its own copy, which no other tab can change. A new tab starts from the one that was last edited or closed.

/** @typedef {{ text: string, base: number }} KeptDraft */

/** This page's, as JSON. @type {Map<string, string>} */
const open = new Map();

/** False if the browser has no room. @param {string} key @param {string} json */
function store(key, json) {
  try {
    sessionStorage.setItem(key, json);
    localStorage.setItem(key, json);
    return true;
  } catch {
    return false;
  }
}

addEventListener("beforeunload", (event) => {
  if ([...open].filter(([key, json]) => !store(key, json)).length) event.preventDefault();
});

/** @param {Session} session @param {string} subject */
export function draftOf({ instance_id, token }, subject) {
  const key = `onus.draft ${instance_id} ${token.principal} ${subject}`;
  const own = () => open.get(key) ?? sessionStorage.getItem(key);
  return {
    /** @returns {KeptDraft | null} */
    get: () => JSON.parse(own() ?? localStorage.getItem(key) ?? "null"),
    /** @param {KeptDraft} draft */
    set(draft) {
      const json = JSON.stringify(draft);
      open.set(key, json);
      store(key, json);
    },
    forget() {
      if (localStorage.getItem(key) === own()) localStorage.removeItem(key);
      open.delete(key);
      sessionStorage.removeItem(key);
    },
  };
}
