// The questions that a tree asked, from its root to the answer.

import { h } from "../lib/dom.js";
import { cell, count, number, percent } from "../lib/format.js";
import { bars } from "../parts/bars.js";
import { caption, note } from "../parts/layout.js";

const MAX_LISTED = 8;
const THRESHOLD_DIGITS = 6;
const OPERATORS = {
  "<=": "is at most",
  ">": "is above",
  "==": "is",
  "!=": "is not",
  in: "is one of",
  "not in": "is none of",
  contains: "has the word",
  lacks: "lacks the word",
  missing: "is missing",
  present: "is not missing",
};

/** Shortened, unless that would put the row's own value on the wrong side of it. */
function threshold(value, actual) {
  const short = Number(value.toPrecision(THRESHOLD_DIGITS));
  return actual > short === actual > value && !Number.isInteger(value) ? short : value;
}

function operand({ op, value, actual, withheld = 0 }) {
  if (typeof value === "number" && (op === "<=" || op === ">")) return threshold(value, actual);
  const values = value === null ? [] : [value].flat();
  const listed = values.slice(0, MAX_LISTED).join(", ");
  const unlisted = withheld + Math.max(values.length - MAX_LISTED, 0);
  if (!unlisted) return listed;
  return listed ? `${listed} and ${number(unlisted)} more` : "(not shown to this key)";
}

function condition(step) {
  return [h("strong", step.feature), ` ${OPERATORS[step.op]} `, h("strong", operand(step))];
}

function stepItem(step) {
  const saysItAll = ["==", "missing", "contains", "lacks"].includes(step.op);
  const own = saysItAll ? "" : `Here it is ${cell(step.actual)} · `;
  return h(
    "li",
    condition(step),
    caption(`${own}${count(step.rows, "training row")} came this way`),
  );
}

function blendOf(branches) {
  const item = (branch) => ({
    label: condition(branch),
    size: branch.share,
    text: percent(branch.share),
  });
  return [
    note("The next question cannot be answered for this case, so its branches are blended."),
    bars(branches.slice(0, MAX_LISTED).map(item), 1),
  ];
}

export function decisionPath({ path, rows, counts, blend }, answer) {
  const agreeing = counts && `, of which ${number(counts[answer] ?? 0)} had this answer`;
  const end = h(
    "li.end",
    h("strong", answer),
    caption(`From ${count(rows, "training row")}`, agreeing),
  );
  return [
    note(
      path.length
        ? "The questions that led to the answer, in order."
        : "No question narrowed this case down.",
    ),
    h("ol.path", path.map(stepItem), end),
    blend && blendOf(blend),
  ];
}
