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

/** The figure to lead with: a classifier's accuracy, or else the score that it was chosen by. */
export function headline({ accuracy, metric, score }) {
  const [name, value] = accuracy === null ? [metric, score] : ["accuracy", accuracy];
  return {
    title: value === null ? "Not scored" : metricTitle(name),
    value: metricValue(name, value),
  };
}
