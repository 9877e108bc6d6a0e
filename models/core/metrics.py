"""The metrics that choose among candidates. Each knows whether higher or lower is better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask

MetricName = Literal["auto", "accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc"]
"""What a job may ask for."""

_DOMINANT_SHARE = 0.9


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
CLASS_METRICS = {m.name: m for m in (ACCURACY, BALANCED_ACCURACY, MACRO_F1, LOG_LOSS, ROC_AUC)}


def resolve_metric(name: MetricName, labels: Codes, *, balanced: bool = False) -> ClassMetric:
    """The metric of that name, or the one that `auto` means for these training labels."""
    if name != "auto":
        return CLASS_METRICS[name]
    if balanced:
        return BALANCED_ACCURACY
    # Where one class dominates, accuracy would reward never predicting the others.
    return MACRO_F1 if np.bincount(labels).max() >= _DOMINANT_SHARE * len(labels) else ACCURACY


def roc_points(positive: Mask, scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates at the corners of the ROC curve. Both kinds must occur."""
    negatives = np.sort(scores[~positive])
    levels, counts = np.unique(scores[positive], return_counts=True)
    # Each level adds a step that rises by its positives, and slopes across tied negatives.
    passed = [np.searchsorted(negatives, levels[::-1], side) for side in ("right", "left")]
    false_rates = 1 - np.column_stack(passed).ravel() / len(negatives)
    true_rates = np.concatenate(([0], np.cumsum(counts[::-1]))).repeat(2) / counts.sum()
    return np.concatenate(([0], false_rates, [1])), true_rates
