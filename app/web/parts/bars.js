// Horizontal bars, each with its label and figure.

import { h } from "../lib/dom.js";
import { caption } from "./layout.js";

/** Each item is `{ label, detail?, size, text, tone? }`. Negative sizes go left of the zero line. */
export function bars(items, fullSize = 0) {
  const sizes = items.map(({ size }) => size);
  const low = Math.min(0, ...sizes);
  const span = Math.max(fullSize, ...sizes) - low || 1;
  const width = (size) => `${(100 * size) / span}%`;

  function row({ label, detail, size, text, tone }) {
    const bar = h("span.bar", { class: tone || (size < 0 && "against") });
    bar.style.left = width(Math.min(size, 0) - low);
    bar.style.width = width(Math.abs(size));
    const track = h("span.track", bar);
    track.style.setProperty("--zero", width(-low));
    return h("li", h("span.name", label, detail && caption(detail)), track, h("span.figure", text));
  }

  return h("ul.bars", { class: low < 0 && "signed" }, items.map(row));
}

/** Each entry is a pair of a tone and its meaning. */
export function legend(...entries) {
  return h(
    "ul.legend",
    entries.map(([tone, text]) => h("li", h("span.swatch", { class: tone }), text)),
  );
}
