// Calls the service's public API.

import { storedKey } from "./stored-key.js";

/** The service's address, with any path prefix and a final slash. */
export const ROOT = new URL("../..", import.meta.url);

/** Fires `refused` when the stored key has stopped working. */
export const keyRefusals = new EventTarget();

export class ApiError extends Error {
  constructor(message, { status, code } = {}) {
    super(message);
    Object.assign(this, { status, code });
  }
}

/** A template tag that escapes each value, as in path`v1/models/${ref}`. */
export function path(parts, ...values) {
  const escape = (value) => encodeURIComponent(value).replace("%40", "@");
  return String.raw(parts, ...values.map(escape));
}

function addressOf(route, query) {
  const address = new URL(route, ROOT);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) address.searchParams.append(name, value);
  }
  return address;
}

function formWith(file) {
  const form = new FormData();
  form.append("file", file);
  return form;
}

async function errorOf(response) {
  // A proxy's error is not a problem document.
  const { detail, code } = await response.json().catch(() => ({}));
  const message = detail ?? `The service answered with the status ${response.status}.`;
  return new ApiError(message, { status: response.status, code });
}

/**
 * The response, or an `ApiError`. The body is `json` or a `file`, and `key` tries another key.
 * Other options, such as `signal`, are those of `fetch`.
 */
export async function send(method, route, { query = {}, json, file, accept, key, ...others } = {}) {
  const headers = { Accept: accept ?? "application/json" };
  const bearer = key ?? storedKey();
  if (bearer) headers.Authorization = `Bearer ${bearer}`;
  if (json) headers["Content-Type"] = "application/json";
  const body = file ? formWith(file) : JSON.stringify(json);
  const request = { method, headers, body, ...others };
  const response = await fetch(addressOf(route, query), request).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new ApiError("The service cannot be reached. Is it running?");
  });
  if (response.ok) return response;
  if (response.status === 401 && key === undefined) keyRefusals.dispatchEvent(new Event("refused"));
  throw await errorOf(response);
}

/** An integer that JavaScript would round, such as a long code, is kept as its digits. */
function keepLongIntegers(_, value, { source } = {}) {
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value;
}

export async function call(method, route, options) {
  const response = await send(method, route, options);
  return JSON.parse(await response.text(), keepLongIntegers);
}

export const get = (route, query) => call("GET", route, { query });
export const post = (route, json) => call("POST", route, { json });

export const isUnfinished = (job) => job.status === "queued" || job.status === "running";
