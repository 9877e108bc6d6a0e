// Reasons that add up, drawn as bars for and against the answer.

import { h } from "../lib/dom.js";
import { cell, count, number, signed, withoutMidnight } from "../lib/format.js";
import { bars, legend } from "../parts/bars.js";
import { note } from "../parts/layout.js";

const MAX_BARS = 10;
const MAX_CLUSTERS = 5;

/** The largest parts, and one bar for all the others, so that the bars still add up. */
function signedBars(parts, ...lastParts) {
  const largest = parts.toSorted((a, b) => Math.abs(b.size) - Math.abs(a.size));
  const rest = largest.splice(MAX_BARS);
  const restSize = rest.reduce((sum, { size }) => sum + size, 0);
  const others = rest.length > 0 && { label: count(rest.length, "smaller reason"), size: restSize };
  const shown = [...largest, others, ...lastParts].filter(Boolean);
  const scale = Math.max(...shown.map(({ size }) => Math.abs(size)));
  return bars(shown.map((part) => ({ ...part, text: signed(part.size, scale) })));
}

const wordPart = (feature, word, size) => ({ label: `“${word}”`, detail: `in ${feature}`, size });

/** A feature's part, or the parts of a text's words where they add up to its evidence. */
function partsOf({ feature, value, contribution, evidence, words, absent_words }) {
  if (evidence === undefined || !words?.length) {
    const detail = withoutMidnight(String(value ?? ""));
    return [{ label: feature, detail, size: contribution ?? evidence }];
  }
  const parts = words.map((each) => wordPart(feature, each.word, each.evidence));
  return absent_words
    ? [...parts, { label: "Words that it lacks", detail: `in ${feature}`, size: absent_words }]
    : parts;
}

/** Words with a `weight` are on a scale of their own, so each text's are drawn apart. */
function weightedWords({ feature, contribution, words }) {
  if (contribution === undefined || !words) return [];
  return [
    h("h3", `The words that weigh most in “${feature}”`),
    note("The model sees this text as a score, on a scale of its own. Each word adds to that."),
    signedBars(words.map(({ word, weight }) => wordPart(feature, word, weight))),
  ];
}

export function contributions({ features, against, base, prior }, answer) {
  const parts = features.flatMap(partsOf);
  const words = features.flatMap(weightedWords);
  if (against === undefined) {
    return [
      note(`It starts from ${number(base)}, and each feature moves that up or down to ${answer}.`),
      legend(["for", "Raises it"], ["against", "Lowers it"]),
      signedBars(parts),
      ...words,
    ];
  }
  const start = {
    label: "Starting point",
    detail: "before any feature is known",
    size: base ?? prior,
    tone: "other",
  };
  return [
    note("How far each feature speaks for this answer or the runner-up, in log odds."),
    legend(["for", `For “${answer}”`], ["against", `For “${against}”`]),
    signedBars(parts, start),
    ...words,
  ];
}

function clusterPart({ feature, value, centre, advantage }) {
  const typical = typeof centre === "number" ? number(centre) : centre;
  const detail = cell(value) + (centre === null ? "" : `; the centre has ${typical}`);
  return { label: feature, detail, size: advantage };
}

export function distances({ distances, runner_up, features, other_advantage }, answer) {
  const nearest = distances.slice(0, MAX_CLUSTERS).map(({ cluster, distance }, rank) => {
    return {
      label: `Cluster ${cluster}`,
      size: distance,
      text: number(distance),
      tone: rank > 0 && "other",
    };
  });
  const others = other_advantage && { label: "The other features", size: other_advantage };
  const reasons = runner_up !== null &&
    features.length > 0 && [
      note("How much nearer each feature puts it to this cluster than to the next nearest."),
      legend(["for", `For ${answer.toLowerCase()}`], ["against", `For cluster ${runner_up}`]),
      signedBars(features.map(clusterPart), others),
    ];
  return [reasons, h("h3", "Distance to the nearest centres"), bars(nearest)];
}
