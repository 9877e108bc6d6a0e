// Takes one file, dropped or chosen, and shows that it is being sent.

import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { caption } from "./layout.js";
import { waiting } from "./notices.js";

export function dropZone(title, onFile) {
  const input = h("input.unseen", { type: "file" });
  const formats = caption("CSV, Excel, JSON, Parquet or a zip of texts, just as it is");
  const zone = h("label.drop", input, h("strong", title), h("span", "or choose one"), formats);
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // So that the same file can be chosen again.
    if (file) onFile(file);
  });
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const [file] = event.dataTransfer.files;
    if (file) onFile(file);
  });
  return zone;
}

/** Say in `outlet` that a file is on its way, with a button that releases its `upload`. */
export function announceUpload(outlet, file, upload) {
  const cancel = button("Cancel", () => upload.release());
  outlet.show(h("div.card.spread", waiting(`Reading ${file.name}…`), cancel));
}
