// Calls to the server. The token lives in this tab's session storage, and travels only in a header.

import { parse, parseExactly } from "./json.js";

const STORED_AS = "onus.token";

/** A request that the server refused, or that did not reach it, whose status is then 0. */
export class Refusal extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(STORED_AS),
  /** @param {string} secret */
  set: (secret) => sessionStorage.setItem(STORED_AS, secret),
  forget: () => sessionStorage.removeItem(STORED_AS),
  /** Has a `refused` event when the server stops taking the token. */
  events: new EventTarget(),
};

/**
 * A path with each value escaped. It is relative, so the console works behind a proxy's prefix.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/**
 * `target` with those of `parameters` that have a value.
 * @param {string} target
 * @param {Record<string, string | number | null | undefined>} parameters
 */
export function withQuery(target, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length
    ? `${target}?${new URLSearchParams(given.map(([name, it]) => [name, String(it)]))}`
    : target;
}

/**
 * @template Answer
 * @param {string} target
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export function get(target, signal) {
  return send("GET", target, undefined, signal);
}

/**
 * @template Answer
 * @param {string} method
 * @param {string} target
 * @param {object | string} [body] A string is JSON already, and the server judges it as it was typed.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export async function send(method, target, body, signal) {
  const text = typeof body === "object" ? JSON.stringify(body) : body;
  return parse(await (await request(target, { method, body: text, signal })).text());
}

/** An answer that holds what someone wrote. @param {string} target @param {AbortSignal} signal */
export async function getExactly(target, signal) {
  return parseExactly(await (await request(target, { signal })).text());
}

/** Asks for a decision, and gives the number of its record. @param {string} target @param {object} body */
export async function decide(target, body) {
  const response = await request(target, { method: "POST", body: JSON.stringify(body) });
  await response.body?.cancel();
  return Number(response.headers.get("onus-record-seq"));
}

/**
 * Saves an answer byte for byte, and only once all of it has come.
 * @param {string} target
 * @param {string} name
 * @param {(bytes: number) => void} [onProgress]
 */
export async function download(target, name, onProgress) {
  let bytes = 0;
  const counter = new TransformStream({
    transform(chunk, out) {
      bytes += chunk.byteLength;
      onProgress?.(bytes);
      out.enqueue(chunk);
    },
  });
  const blob = await new Response((await request(target, {})).body?.pipeThrough(counter)).blob().catch(() => {
    throw new Refusal(0, "the download was cut off, so nothing was saved");
  });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {string} target @param {RequestInit} options */
async function request(target, options) {
  const headers = new Headers({ "content-type": "application/json" });
  if (token.get()) headers.set("authorization", `Bearer ${token.get()}`);
  const response = await fetch(`api/${target}`, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Refusal(0, "the server cannot be reached");
  });
  if (response.ok) return response;
  if (response.status === 401) token.events.dispatchEvent(new Event("refused"));
  const problem = await response.json().catch(() => null);
  throw new Refusal(response.status, problem?.detail ?? `the server answered ${response.status}`);
}
