// Hands a file to the browser. A plain link could not carry the key.

import { h } from "./dom.js";

const KEPT_MILLISECONDS = 60_000;

export function save(blob, fileName) {
  const address = URL.createObjectURL(blob);
  h("a", { href: address, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(address), KEPT_MILLISECONDS);
}

export const stem = (fileName) => fileName.replace(/\.[^.]*$/, "");
