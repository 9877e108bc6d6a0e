// Two versions side by side.

import { algorithmTitle } from "../lib/algorithms.js";
import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { METRICS, metricTitle, metricValue, direction } from "../lib/metrics.js";
import { field, select } from "../parts/controls.js";
import { caption, card, note, table } from "../parts/layout.js";
import { Outlet } from "../parts/outlet.js";

const MAX_NAMED = 5;
const DIFFERENT_ROWS =
  "They may have been tested on different rows, so these scores do not show which is better.";

/** A predict key gets no evaluation, only the headline figures. */
const scoresOf = (model) => ({
  accuracy: model.accuracy,
  [model.metric]: model.score,
  ...model.evaluation,
});

function named(names) {
  const others = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(", ") + (others > 0 ? ` and ${number(others)} more` : "");
}

function featuresOf(model, other) {
  const shared = new Set(other.features.map(({ name }) => name));
  const own = model.features.map(({ name }) => name).filter((name) => !shared.has(name));
  return [number(model.features.length), own.length > 0 && caption(`Only here: ${named(own)}`)];
}

function mostImportant({ importance }) {
  const ranked = Object.entries(importance)
    .filter(([, share]) => share > 0)
    .sort(([, a], [, b]) => b - a);
  return ranked
    .slice(0, 3)
    .map(([name]) => name)
    .join(", ");
}

/** Equal for two versions whose scores are of the same rows. */
function testRowsOf({ dataset, row_count, outcomes, evaluation }) {
  const { dataset: testDataset, method, rows, group_by, time_by } = evaluation ?? {};
  if (testDataset) return testDataset;
  return JSON.stringify([dataset, row_count, outcomes, method, rows, group_by, time_by]);
}

function comparisonTable([left, right]) {
  const row = (title, describe) => [title, describe(left, right), describe(right, left)];
  const metrics = Object.keys(METRICS).filter((name) =>
    [left, right].some((each) => Number.isFinite(scoresOf(each)[name])),
  );
  const rows = [
    row("Algorithm", ({ algorithm }) => algorithmTitle(algorithm)),
    row("Predicts", ({ target }) => target ?? "Clusters"),
    ...metrics.map((name) =>
      row([metricTitle(name), METRICS[name].isError && caption(direction(name))], (each) =>
        metricValue(name, scoresOf(each)[name]),
      ),
    ),
    row("Training rows", ({ row_count }) => number(row_count)),
    row("Features", featuresOf),
    row("Most important", mostImportant),
  ];
  return [
    testRowsOf(left) !== testRowsOf(right) && note(DIFFERENT_ROWS),
    h("div.comparison", table(["", `Version ${left.version}`, `Version ${right.version}`], rows)),
  ];
}

/** It starts with the version on show and the live one, or else the newest other one. */
export function comparison(model, versions) {
  const choices = versions.map(({ version }) => [version, `Version ${version}`]);
  const others = versions.filter(({ version }) => version !== model.version);
  const other = others.find(({ aliases }) => aliases.includes("live")) ?? others[0];
  const selects = [model, other].map(({ version }) =>
    select(choices, version, { onchange: compare }),
  );
  const outlet = new Outlet();

  function compare() {
    const fetchCard = ({ value }) => get(path`v1/models/${model.name}@${value}`);
    outlet.run(async () => comparisonTable(await Promise.all(selects.map(fetchCard))));
  }

  compare();
  return card(
    "Side by side",
    h("div.fields", field("Compare", selects[0]), field("With", selects[1])),
    outlet.element,
  );
}
