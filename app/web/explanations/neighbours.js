// The training rows that are most like the case, and how they voted.

import { h } from "../lib/dom.js";
import { cell, count, number, percent } from "../lib/format.js";
import { bars } from "../parts/bars.js";
import { note, scroller, table } from "../parts/layout.js";

const MAX_VOTES = 5;
const MAX_ROWS = 10;
const MAX_FEATURES = 20;

function voteBars(votes) {
  const ranked = votes.toSorted((a, b) => b.vote - a.vote).slice(0, MAX_VOTES);
  const item = ({ label, rows, vote }) => ({
    label: cell(label),
    detail: count(rows, "row"),
    size: vote,
    text: percent(vote),
  });
  return bars(ranked.map(item), 1);
}

function neighbourTable(rows) {
  const features = Object.keys(rows[0].values).slice(0, MAX_FEATURES);
  const cellsOf = (row) => [
    cell(row.label ?? row.value),
    percent(row.vote ?? row.weight),
    number(row.distance),
    row.id ?? `Row ${(row.dataset_row ?? row.row) + 1}`,
    ...features.map((name) => cell(row.values[name])),
  ];
  const headings = ["Its answer", "Weight", "Distance", "Which", ...features];
  return [
    h("h3", `The nearest ${count(rows.length, "row")}`),
    scroller("Neighbours", table(headings, rows.map(cellsOf))),
  ];
}

export function neighbours({ votes, rows, neighbours }) {
  const total = rows ?? votes.reduce((sum, vote) => sum + vote.rows, 0);
  return [
    note(`The answer comes from the ${count(total, "training row")} most like this case.`),
    votes && voteBars(votes),
    neighbours
      ? neighbourTable(neighbours.slice(0, MAX_ROWS))
      : note("A train key sees the rows themselves."),
  ];
}
