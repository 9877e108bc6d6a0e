// Cards, tables, tiles and badges.

import { h } from "../lib/dom.js";

export function card(title, ...content) {
  return h("section.card", title && h("h2", title), content);
}

export const note = (...content) => h("p.note", content);

export const caption = (...content) => h("span.caption", content);

export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export function tile(title, value, detail) {
  return h("div.tile", h("dt", title), h("dd", h("strong", value), detail && caption(detail)));
}

export const tiles = (...each) => h("dl.tiles", each);

/** A row's first cell is its heading. At a phone's width, each other cell gets its column's. */
export function tableRow(headings, [first, ...others]) {
  const cells = others.map((content, at) => h("td", { "data-heading": headings[at + 1] }, content));
  return h("tr", h("th", { scope: "row" }, first), cells);
}

export function table(headings, rows) {
  const head = h(
    "tr",
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  return h(
    "table",
    h("thead", head),
    h(
      "tbody",
      rows.map((row) => tableRow(headings, row)),
    ),
  );
}

/** For a table that may be wider than the page. */
export function scroller(label, content) {
  return h("div.scroller", { role: "region", "aria-label": label, tabindex: 0 }, content);
}
