// A version's traffic, drift and live score over a period.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised, count, number, percent } from "../lib/format.js";
import { direction, metricTitle, metricValue } from "../lib/metrics.js";
import { select } from "../parts/controls.js";
import { STATUSES, VERDICTS } from "../parts/health.js";
import { badge, caption, card, note, table, tile, tiles } from "../parts/layout.js";
import { emptyState, warningList } from "../parts/notices.js";
import { Outlet } from "../parts/outlet.js";
import { retrainingCard } from "./retraining.js";
import { scoreChart, timelineTable, trafficChart } from "./timeline.js";

const PERIODS = [
  [1, "Last 24 hours"],
  [7, "Last 7 days"],
  [30, "Last 30 days"],
  [90, "Last 90 days"],
];
const DAY_MILLISECONDS = 86_400_000;
const MAX_FEATURES = 30;
const HOW_TO_SCORE =
  "Send an id with each row, and later its outcome, to see whether the model is still right.";

function scoreTile(score) {
  if (!score) return tile("Live score", "–", "No outcomes have been sent");
  const { metric, live, training, outcomes, verdict } = score;
  const value = h("span.title", metricValue(metric, live), verdict && badge(...VERDICTS[verdict]));
  return tile(
    `Live score: ${metricTitle(metric)}`,
    value,
    `${metricValue(metric, training)} at training · ${count(outcomes, "outcome")}`,
  );
}

function summaryTiles({ rows, status, features, score }, takesOutcomes) {
  const drifted = features.filter((feature) => feature.drifted).length;
  const isJudged = status === "steady" || status === "drifted";
  const detail = isJudged
    ? `${drifted} of ${count(features.length, "feature")} drifted`
    : "Drift cannot be judged yet";
  return tiles(
    tile("Rows answered", number(rows)),
    tile("Drift", STATUSES[status][0], detail),
    takesOutcomes && scoreTile(score),
  );
}

function driftCard({ features, predictions }) {
  const state = ({ drifted }) => badge(...STATUSES[drifted ? "drifted" : "steady"]);
  const change = (series) =>
    series.change ? capitalised(series.change) : caption("No clear change");
  const row = (feature) => [
    [feature.name, caption(`Importance ${percent(feature.importance)}`)],
    state(feature),
    change(feature),
  ];
  const rows = [
    ["The answers", state(predictions), change(predictions)],
    ...features.slice(0, MAX_FEATURES).map(row),
  ];
  return card(
    "What has changed since training",
    h("div.stacking.drift", table(["Of", "Status", "Change"], rows)),
    features.length > MAX_FEATURES &&
      note(`The first ${MAX_FEATURES} of ${features.length} features, with the drifted first.`),
  );
}

function scoreCard(monitoring) {
  const { score } = monitoring;
  if (!score) return card("Live score", note(HOW_TO_SCORE));
  const about = note(`${metricTitle(score.metric)}; ${direction(score.metric)}.`);
  return card("Live score", about, scoreChart(monitoring));
}

function findings(model, monitoring) {
  const { rows, status, warnings } = monitoring;
  if (!rows) {
    const link = h("a.button", { href: path`#/models/${model.ref}/calls` }, "See how to call it");
    return emptyState(
      "No traffic in this period",
      "Once this version answers rows, their drift and its live score appear here.",
      link,
    );
  }
  const takesOutcomes = model.target !== null;
  const traffic = card(
    "Traffic and drift",
    note("Rows answered over time."),
    trafficChart(monitoring),
  );
  return [
    summaryTiles(monitoring, takesOutcomes),
    warningList(warnings),
    h("div.pair", traffic, takesOutcomes && scoreCard(monitoring)),
    timelineTable(monitoring),
    (status === "steady" || status === "drifted") && driftCard(monitoring),
    monitoring.score && model.aliases.includes("live") && retrainingCard(model),
  ];
}

export async function monitoringTab(model) {
  const outlet = new Outlet();
  const period = select(PERIODS, 7, { "aria-label": "Period", onchange: showPeriod });

  function showPeriod() {
    const since = new Date(Date.now() - period.value * DAY_MILLISECONDS).toISOString();
    return outlet.run(async () =>
      findings(model, await get(path`v1/models/${model.ref}/monitoring`, { since })),
    );
  }

  await showPeriod();
  const lead = note("Whether the rows that it is sent still look like those that it learnt from.");
  return [h("div.spread", lead, h("div", period)), outlet.element];
}
