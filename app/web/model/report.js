// The model's report, in a frame that may run nothing and load nothing.

import { path, ROOT, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { save } from "../lib/saving.js";
import { button } from "../parts/controls.js";
import { note } from "../parts/layout.js";

/**
 * A frame cannot send the key, and a `srcdoc` would inherit this page's ban on inline styles. So
 * the frame loads an empty page that has a policy of its own, and is handed the report.
 */
function reportFrame(html) {
  const frame = h("iframe.report", {
    title: "Report",
    sandbox: "allow-same-origin",
    src: new URL("web/frame.html", ROOT),
  });
  frame.addEventListener("load", () => {
    const root = frame.contentDocument.documentElement;
    root.innerHTML = html;
    const fit = () => (frame.style.height = `${root.offsetHeight}px`);
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(root);
  });
  return frame;
}

export async function reportTab({ name, version, ref }) {
  const report = await (await send("GET", path`v1/models/${ref}/report`)).blob();
  const download = button(
    "Download the report",
    () => save(report, `${name}-${version}.html`),
    "small",
  );
  return [
    h("div.spread", note("One page to read, print or send to someone who has no key."), download),
    h("div.card.flush", reportFrame(await report.text())),
  ];
}
