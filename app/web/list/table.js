// The table of models. Each is described by its live version.

import { may } from "../lib/access.js";
import { algorithmTitle } from "../lib/algorithms.js";
import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalised, count, day } from "../lib/format.js";
import { headline } from "../lib/metrics.js";
import { healthBadge } from "../parts/health.js";
import { badge, caption, table } from "../parts/layout.js";
import { Outlet } from "../parts/outlet.js";

function cellsOf(model) {
  const { name, live } = model;
  const shown = live ?? model;
  const score = headline(shown);
  const link = h("a", { href: path`#/models/${live ? name : `${name}@latest`}` }, name);
  const newer =
    live?.version !== model.version && caption(`Version ${model.version} is the newest`);
  return [
    [link, caption(`${capitalised(shown.task)} · ${algorithmTitle(shown.algorithm)}`)],
    [h("strong", score.value), caption(score.title)],
    [live ? `Version ${live.version}` : badge("None"), newer],
    day(shown.created_at),
  ];
}

/** Health takes longer than the list, so it is filled in afterwards, from one call. */
async function fillHealth(slots) {
  const { items } = await get("v1/monitoring", { model: [...slots.keys()] });
  for (const [name, slot] of slots) {
    const summary = items.find(({ model }) => model === name);
    fill(slot, healthBadge(summary), summary && caption(count(summary.rows, "row")));
  }
}

export function modelTable(models) {
  const headings = ["Model", "Score", "Live", "Trained"];
  const rows = models.map(cellsOf);
  const outlet = new Outlet();
  if (may("train")) {
    const slots = new Map(models.map(({ name }) => [name, h("span", caption("…"))]));
    headings.push("Health, last 7 days");
    models.forEach(({ name }, at) => rows[at].push(slots.get(name)));
    outlet.run(() => fillHealth(slots));
  }
  return [outlet.element, h("div.card.flush.stacking.models", table(headings, rows))];
}
