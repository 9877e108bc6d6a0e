"""The metrics that choose among candidates. Each knows whether higher or lower is better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask

MetricName = Literal[
    "auto",
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "log_loss",
    "roc_auc",
    "average_precision",
    "rmse",
    "mae",
    "r2",
]
"""What a job may ask for."""


@dataclass(frozen=True)
class Metric:
    name: str
    """Also the field of an evaluation that reports it."""
    higher_is_better: bool = True

    def signed(self, value: float) -> float:
        """`value`, negated if need be so that higher is better. A second call undoes the first."""
        return value if self.higher_is_better else -value


class ClassMetric(Metric):
    def score(self, truth: Codes, predicted: Codes, probabilities: Floats) -> float:
        """From each row's true and predicted class, and (rows, classes) probabilities."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class ConfusionMetric(ClassMetric):
    """A metric that follows from the confusion matrix alone."""

    of_counts: Callable[[Indices], float]

    def score(self, truth: Codes, predicted: Codes, probabilities: Floats) -> float:
        return self.of_counts(confusion(truth, predicted, probabilities.shape[1]))


class _LogLoss(ClassMetric):
    def score(self, truth: Codes, predicted: Codes, probabilities: Floats) -> float:
        given = probabilities[np.arange(len(truth)), truth]
        return -float(np.log(np.maximum(given, np.finfo(float).eps)).mean())


class _RocAuc(ClassMetric):
    def score(self, truth: Codes, predicted: Codes, probabilities: Floats) -> float:
        present = np.unique(truth)
        if len(present) == 1:
            return 0.5
        curves = (roc_points(truth == code, probabilities[:, code]) for code in present)
        return float(np.mean([np.trapezoid(true, false) for false, true in curves]))


class _AveragePrecision(ClassMetric):
    def score(self, truth: Codes, predicted: Codes, probabilities: Floats) -> float:
        codes = positive_classes(np.bincount(truth, minlength=probabilities.shape[1]))
        return float(np.mean([average_precision(truth == c, probabilities[:, c]) for c in codes]))


@dataclass(frozen=True, kw_only=True)
class ValueMetric(Metric):
    """A regression's metric."""

    score: Callable[[Floats, Floats], float]
    """From the true and the predicted values."""


def root_mean_square(values: Floats) -> float:
    unit = float(np.abs(values).max()) or 1.0  # Squares of the values themselves may overflow.
    return unit * float(np.sqrt(np.mean((values / unit) ** 2)))


def _r2(truth: Floats, predicted: Floats) -> float:
    error, spread = root_mean_square(truth - predicted), root_mean_square(truth - truth.mean())
    return 1 - min(error / spread, 1e100) ** 2 if spread else float(error == 0)


def positive_classes(sizes: Indices) -> Indices:
    """Those whose precision is averaged: the rarer of two (or the second), or else all present."""
    present = np.flatnonzero(sizes)
    return present[[-1 - sizes[present][::-1].argmin()]] if len(present) == 2 else present


def average_precision(positive: Mask, scores: Floats) -> float:
    """The mean, over the positive rows, of the precision among rows that score as high."""
    hits = np.sort(scores[positive])
    found = len(hits) - np.searchsorted(hits, hits)
    return float(np.mean(found / (len(scores) - np.searchsorted(np.sort(scores), hits))))


def confusion(truth: Codes, predicted: Codes, class_count: int) -> Indices:
    """Counts by (true class, predicted class)."""
    cells = truth.astype(np.int64) * class_count + predicted
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def _mean_ratio(parts: Indices, wholes: Indices) -> float:
    return float(np.mean(parts[wholes > 0] / wholes[wholes > 0]))


ACCURACY = ConfusionMetric(
    "accuracy", of_counts=lambda counts: float(counts.trace() / counts.sum())
)
BALANCED_ACCURACY = ConfusionMetric(
    "balanced_accuracy", of_counts=lambda counts: _mean_ratio(counts.diagonal(), counts.sum(1))
)
MACRO_F1 = ConfusionMetric(
    "macro_f1",
    of_counts=lambda counts: _mean_ratio(2 * counts.diagonal(), counts.sum(0) + counts.sum(1)),
)
LOG_LOSS = _LogLoss("log_loss", higher_is_better=False)
ROC_AUC = _RocAuc("roc_auc")
AVERAGE_PRECISION = _AveragePrecision("average_precision")
CLASS_METRICS = {
    metric.name: metric
    for metric in (LOG_LOSS, ACCURACY, BALANCED_ACCURACY, MACRO_F1, ROC_AUC, AVERAGE_PRECISION)
}
RMSE = ValueMetric("rmse", False, score=lambda truth, found: root_mean_square(truth - found))
MAE = ValueMetric("mae", False, score=lambda truth, found: float(np.abs(truth - found).mean()))
R2 = ValueMetric("r2", score=_r2)
VALUE_METRICS = {metric.name: metric for metric in (RMSE, MAE, R2)}


def roc_points(positive: Mask, scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates at the corners of the ROC curve. Both kinds must occur."""
    negatives = np.sort(scores[~positive])
    levels, counts = np.unique(scores[positive], return_counts=True)
    # Each level adds a step that rises by its positives, and slopes across tied negatives.
    passed = [np.searchsorted(negatives, levels[::-1], side) for side in ("right", "left")]
    false_rates = 1 - np.column_stack(passed).ravel() / len(negatives)
    true_rates = np.concatenate(([0], np.cumsum(counts[::-1]))).repeat(2) / counts.sum()
    return np.concatenate(([0], false_rates, [1])), true_rates
