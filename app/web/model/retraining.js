// Trains the live version's recipe again, with the rows whose outcomes have come in.

import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "../parts/controls.js";
import { succeeded } from "../parts/job.js";
import { card, note } from "../parts/layout.js";
import { Outlet } from "../parts/outlet.js";

export function retrainingCard({ name }) {
  const outlet = new Outlet();

  async function retrain() {
    const job = await post(path`v1/models/${name}/retrainings`, { outcomes: true });
    const { version } = await succeeded(outlet, job, `Training ${name}`);
    if (outlet.element.isConnected) location.hash = path`#/models/${name}@${version}/versions`;
  }

  const text = note("It adds a version, which callers get only once you promote it.");
  const title = h("div", h("h2", "Learn from the outcomes"), text);
  return card(
    null,
    h("div.spread", title, button("Retrain", outlet.handler(retrain))),
    outlet.element,
  );
}
