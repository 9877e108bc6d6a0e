// Text to copy.

import { fill, h } from "../lib/dom.js";
import { button } from "./controls.js";
import { scroller } from "./layout.js";

export function codeBlock(label, text) {
  const code = h("pre", text);
  const copy = button("Copy", copyText, "small");
  copy.ariaLive = "polite";

  async function copyText() {
    try {
      await navigator.clipboard.writeText(text);
      fill(copy, "Copied");
    } catch {
      // Over plain HTTP, browsers give only localhost the clipboard.
      getSelection().selectAllChildren(code);
      fill(copy, "Selected: now copy it");
    }
  }

  return h("div.code", h("div.spread", h("span", label), copy), scroller(label, code));
}
