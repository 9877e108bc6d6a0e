// Monitoring's timeline as charts and as a table.

import { h, svg } from "../lib/dom.js";
import { count, moment, number } from "../lib/format.js";
import { metricTitle, metricValue } from "../lib/metrics.js";
import { legend } from "../parts/bars.js";
import { disclosure } from "../parts/controls.js";
import { STATUSES } from "../parts/health.js";
import { card, scroller, table } from "../parts/layout.js";

const HOUR_MILLISECONDS = 3_600_000;

// Positions are percentages, so a chart fits any width while its text keeps its size.
const share = (part) => `${100 * part}%`;

/** Days and weeks are counted in UTC, and hours are shown in the reader's own time. */
function periodName(start, { step_hours }) {
  const precision = step_hours < 24 ? { hour: "numeric", minute: "numeric" } : { timeZone: "UTC" };
  return moment(start, { month: "short", day: "numeric", ...precision });
}

/** The steps that cover the period, with the `middle` of each as a share of the chart's width. */
function timeAxis(monitoring) {
  const step = monitoring.step_hours * HOUR_MILLISECONDS;
  const stepOf = (time) => Math.floor(new Date(time) / step);
  const [first, last] = [stepOf(monitoring.since), stepOf(new Date(monitoring.until) - 1)];
  const width = 1 / (last - first + 1);
  const labels = [first, last].map((each) => periodName(each * step, monitoring));
  return { width, labels, middle: ({ start }) => (stepOf(start) - first + 0.5) * width };
}

const level = (selector, y) => svg(selector, { x1: 0, x2: "100%", y1: y, y2: y });

function chart(title, xLabels, yLabels, marks) {
  const labels = (selector, texts) =>
    h(
      selector,
      texts.map((text) => h("span", text)),
    );
  const grid = [0, 0.5, 1].map((y) => level("line.grid", share(y)));
  const plot = svg("svg", { role: "img", "aria-label": title }, grid, marks);
  return h("div.chart", labels("div.y-axis", yLabels), plot, labels("div.x-axis", xLabels));
}

export function trafficChart(monitoring) {
  const axis = timeAxis(monitoring);
  const most = Math.max(1, ...monitoring.timeline.map(({ rows }) => rows));
  const columns = monitoring.timeline.map((period) => {
    const height = period.rows / most;
    const box = { x: share(axis.middle(period) - 0.35 * axis.width), y: share(1 - height) };
    const size = { width: share(0.7 * axis.width), height: share(height) };
    const title = `${periodName(period.start, monitoring)}: ${count(period.rows, "row")}`;
    return svg("rect", { ...box, ...size, class: period.status }, svg("title", title));
  });
  return [
    chart("Rows answered over time", axis.labels, [number(most), "0"], columns),
    legend(["for", "Steady"], ["against", "Drifted"], ["other", "Not judged"]),
  ];
}

export function scoreChart(monitoring) {
  const { metric, training } = monitoring.score;
  const axis = timeAxis(monitoring);
  const periods = monitoring.timeline.filter(({ score }) => score !== null);
  // From zero, or a small change would fill the chart.
  const values = [0, training ?? 0, ...periods.map(({ score }) => score)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const y = (value) => share(1 - (value - low) / (high - low || 1));
  const points = periods.map((period) => ({
    x: share(axis.middle(period)),
    y: y(period.score),
    period,
  }));
  const lines = points
    .slice(1)
    .map((to, at) =>
      svg("line.series", { x1: points[at].x, y1: points[at].y, x2: to.x, y2: to.y }),
    );
  const dots = points.map(({ x, y, period }) => {
    const title = `${periodName(period.start, monitoring)}: ${metricValue(metric, period.score)}`;
    return svg("circle", { cx: x, cy: y, r: 4 }, svg("title", title));
  });
  const marks = [training !== null && level("line.reference", y(training)), lines, dots];
  return [
    chart(
      "The live score over time",
      axis.labels,
      [high, low].map((each) => metricValue(metric, each)),
      marks,
    ),
    legend(["for", "On the outcomes"], ["dashed", "At training"]),
  ];
}

export function timelineTable(monitoring) {
  const metric = monitoring.score?.metric;
  const headings = ["From", "Rows", "Drift", ...(metric ? ["Outcomes", metricTitle(metric)] : [])];
  const rows = monitoring.timeline.map(({ start, rows, status, outcomes, score }) => {
    const cells = [
      periodName(start, monitoring),
      number(rows),
      STATUSES[status][0],
      number(outcomes),
      metricValue(metric, score),
    ];
    return cells.slice(0, headings.length);
  });
  return disclosure("The charts' figures", card(null, scroller("Timeline", table(headings, rows))));
}
