// A reviewer's signing key. The browser keeps it, and gives its private half to no script, not even this one.

/** @typedef {{ publicKey: string, privateKey: CryptoKey }} SigningKey */

/** The key that this browser holds for the session's name on its instance. @param {Session} session @returns {Promise<SigningKey | undefined>} */
export const heldKey = (session) => stored("readonly", (keys) => keys.get(placeOf(session)));

/** @param {Session} session */
export async function makeKey(session) {
  const pair = await crypto.subtle.generateKey({ name: "Ed25519" }, false, ["sign"]).catch((cause) => {
    throw new Error("this browser cannot make an Ed25519 key; use a newer one, or onus review", { cause });
  });
  const publicKey = hex(await crypto.subtle.exportKey("raw", pair.publicKey));
  // Another tab may have made one meanwhile, and enrolled it.
  if (await heldKey(session)) return;
  await stored("readwrite", (keys) => keys.add({ publicKey, privateKey: pair.privateKey }, placeOf(session)));
  // Or the browser may drop it when the disk is short.
  navigator.storage.persist().catch(() => {});
}

/** @param {Session} session */
export const forgetKey = (session) => stored("readwrite", (keys) => keys.delete(placeOf(session)));

/** @param {SigningKey} key @param {Opinion} opinion @param {string} verdict Its record's hash. */
export async function signed({ publicKey, privateKey }, { outcome, reason, claims }, verdict) {
  // With its members in this order, and no half of a surrogate pair, this is the form of RFC 8785.
  const statement = JSON.stringify({ claims, format: "onus-review/1", outcome, reason, verdict });
  const signature = await crypto.subtle.sign("Ed25519", privateKey, new TextEncoder().encode(statement));
  return { outcome, reason, claims, public_key: publicKey, signature: hex(signature) };
}

/** @param {Session} session */
const placeOf = ({ instance_id, token }) => [instance_id, token.name];

/** @param {ArrayBuffer} bytes */
const hex = (bytes) => Array.from(new Uint8Array(bytes), (it) => it.toString(16).padStart(2, "0")).join("");

/**
 * Gives the result of one request, once it is committed.
 * @template Result
 * @param {IDBTransactionMode} mode
 * @param {(keys: IDBObjectStore) => IDBRequest<Result>} use
 * @returns {Promise<Result>}
 */
function stored(mode, use) {
  return new Promise((resolve, reject) => {
    const fail = () => reject(new Error("this browser does not let the console keep a key"));
    const opening = indexedDB.open("onus");
    opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
    opening.onerror = fail;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("keys", mode, { durability: "strict" });
      const request = use(transaction.objectStore("keys"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = fail;
      opening.result.close();
    };
  });
}
