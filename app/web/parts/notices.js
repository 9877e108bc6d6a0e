// Errors, warnings, and what a page says while it has nothing to show.

import { h } from "../lib/dom.js";

/** What the API's messages say to programs, and what a page says in its place. */
const REWORDINGS = [
  [/(?<=\.) (GET \/v1\/|Move the alias with ).*$/, ""],
  [/ The job's dataset is .*$/, ""],
  [/^costs\.(.*): input should be/i, "The cost of missing “$1” should be"],
  [/^rows\[0\], field ('.*?'),?/, "$1"],
  [/: send (.*), or null if it is missing\.$/, ": enter $1, or leave it empty."],
];

/** One of the API's messages, with what it puts in backticks set as code. */
export function prose(message) {
  const text = REWORDINGS.reduce((text, [pattern, plain]) => text.replace(pattern, plain), message);
  return text.split(/`([^`]+)`/).map((part, position) => (position % 2 ? h("code", part) : part));
}

export function errorNotice(error, ...remedies) {
  return h("div.notice.bad", { role: "alert" }, h("p", prose(error.message)), remedies);
}

export const goodNotice = (...content) => h("div.notice.good", { role: "status" }, content);

export function warningList(warnings) {
  if (!warnings.length) return null;
  const items = warnings.map(({ message }) => h("li", prose(message)));
  return h("div.notice.warn", h("strong", "Worth knowing"), h("ul", items));
}

export function emptyState(title, text, ...actions) {
  return h("div.empty", h("h2", title), h("p", text), h("div.actions", actions));
}

export const waiting = (text) => h("p.waiting", { role: "status" }, text);
