// One prediction: a label, a value or a cluster, and then its reasons.

import { explanationOf } from "../explanations/choose.js";
import { h } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { bars } from "../parts/bars.js";
import { caption, card, note } from "../parts/layout.js";
import { warningList } from "../parts/notices.js";

const MAX_CLASSES = 5;

function labelAnswer({ label, probabilities }) {
  const text = String(label);
  const ranked = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  const shown = ranked.filter(([name], rank) => rank < MAX_CLASSES || name === text);
  const items = shown.map(([name, size]) => ({
    label: name,
    size,
    text: percent(size),
    tone: name !== text && "other",
  }));
  const detail = [
    bars(items, 1),
    shown.length < ranked.length &&
      note(`${count(ranked.length - shown.length, "less likely answer")} left out.`),
    probabilities[text] < ranked[0][1] &&
      note("It is not the likeliest class, but missing it would cost more."),
  ];
  return { text, detail };
}

function valueAnswer({ value, interval }, { coverage }) {
  const range = h("strong", `${number(interval.low)} to ${number(interval.high)}`);
  const detail = h(
    "p",
    "Likely range: ",
    range,
    caption(`Such ranges are made to hold the true value ${percent(coverage)} of the time.`),
  );
  return { text: number(value), detail };
}

function clusterAnswer({ cluster, distance }) {
  return {
    text: `Cluster ${cluster}`,
    detail: note(`Its distance from that cluster's centre is ${number(distance)}.`),
  };
}

const ANSWERS = { classification: labelAnswer, regression: valueAnswer, clustering: clusterAnswer };

export function answerCards(model, prediction, warnings) {
  const { text, detail } = ANSWERS[model.task](prediction, model);
  const subject = caption(
    model.target === null ? "Nearest group" : `Its answer for “${model.target}”`,
  );
  return [
    card(null, h("div", subject, h("h2.answer", text)), detail, warningList(warnings)),
    card("Why", explanationOf(prediction.explanation, text)),
  ];
}
