"""Scores that choices are made by. Algorithms and the evaluation share them."""

from typing import Literal

import numpy as np

from models.core.arrays import Codes, Flags, Floats, Indices

Metric = Literal["auto", "accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc"]

_DOMINANT_SHARE = 0.9


def confusion(truth: Codes, predicted: Codes, class_count: int) -> Indices:
    """Counts by (true class, predicted class)."""
    cells = truth.astype(np.int64) * class_count + predicted
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def resolve_metric(metric: Metric, labels: Codes, *, balanced: bool = False) -> Metric:
    """What `auto` means for these training labels."""
    if metric != "auto":
        return metric
    if balanced:
        return "balanced_accuracy"
    # Where one class dominates, accuracy would reward never predicting the others.
    return "macro_f1" if np.bincount(labels).max() >= _DOMINANT_SHARE * len(labels) else "accuracy"


def merit(metric: Metric, truth: Codes, predicted: Codes, probabilities: Floats) -> float:
    """A resolved metric's value, negated for log loss so that higher is always better."""
    if metric == "log_loss":
        given = probabilities[np.arange(len(truth)), truth]
        return float(np.log(np.maximum(given, np.finfo(float).eps)).mean())
    if metric == "roc_auc":
        present = np.unique(truth)
        return float(np.mean([_area(truth == c, probabilities[:, c]) for c in present]))
    return merit_of_counts(metric, confusion(truth, predicted, probabilities.shape[1]))


def merit_of_counts(metric: Metric, counts: Indices | Floats) -> float:
    """The same, for the metrics that a confusion matrix settles."""
    hits, actual, predicted = counts.diagonal(), counts.sum(1), counts.sum(0)
    if metric == "balanced_accuracy":
        return float(np.mean(hits[actual > 0] / actual[actual > 0]))
    if metric == "macro_f1":
        either = actual + predicted
        return float(np.mean(2 * hits[either > 0] / either[either > 0]))
    return float(hits.sum() / actual.sum())


def roc_points(positive: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates at the corners of the ROC curve. Both kinds must occur."""
    negatives = np.sort(scores[~positive])
    levels, counts = np.unique(scores[positive], return_counts=True)
    # Each level adds a step that rises by its positives, and slopes across tied negatives.
    passed = [np.searchsorted(negatives, levels[::-1], side) for side in ("right", "left")]
    false_rates = 1 - np.column_stack(passed).ravel() / len(negatives)
    true_rates = np.concatenate(([0], np.cumsum(counts[::-1]))).repeat(2) / counts.sum()
    return np.concatenate(([0], false_rates, [1])), true_rates


def _area(positive: Flags, scores: Floats) -> float:
    if positive.all():
        return 0.5
    false_rates, true_rates = roc_points(positive, scores)
    return float(np.trapezoid(true_rates, false_rates))
