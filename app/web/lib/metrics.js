// The metrics' names in plain words, and how each is written.

import { number, percent } from "./format.js";

export const METRICS = {
  accuracy: { title: "Accuracy", format: percent },
  balanced_accuracy: { title: "Balanced accuracy", format: percent },
  macro_f1: { title: "Macro F1" },
  roc_auc: { title: "ROC AUC" },
  average_precision: { title: "Average precision" },
  log_loss: { title: "Log loss", isError: true },
  rmse: { title: "Typical error (RMSE)", isError: true },
  mae: { title: "Mean error (MAE)", isError: true },
  r2: { title: "R²" },
  silhouette: { title: "Silhouette" },
};

export const metricTitle = (name) => METRICS[name]?.title ?? name;

export const direction = (name) => `${METRICS[name]?.isError ? "lower" : "higher"} is better`;

export function metricValue(name, value) {
  return value === null || value === undefined ? "–" : (METRICS[name]?.format ?? number)(value);
}

/** The score that a version was chosen by. Accuracy alone would flatter one with a rare class. */
export function headline({ metric, score }) {
  if (score === null) return { title: "Not scored", value: "–" };
  const hint = METRICS[metric]?.isError ? `, ${direction(metric)}` : "";
  return { title: metricTitle(metric) + hint, value: metricValue(metric, score) };
}

/** For a model's heading: accuracy beside that of guessing, where the key may see both. */
export function scoreInWords({ metric, score, evaluation }) {
  const guess = evaluation?.baseline?.accuracy;
  if (guess !== undefined) {
    return `Accuracy ${percent(evaluation.accuracy)}, where guessing gets ${percent(guess)}`;
  }
  return score === null ? "Not scored" : `${metricTitle(metric)} ${metricValue(metric, score)}`;
}
