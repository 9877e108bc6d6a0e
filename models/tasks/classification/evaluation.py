"""A classifier's reported figures, from the tally of its answers."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from models.core.data.labels import Label
from models.core.metrics import BALANCED_ACCURACY, MACRO_F1
from models.tasks.classification.schemas import (
    ClassifierEvaluation,
    ClassScores,
    Interval,
    RocCurve,
)
from models.tasks.classification.tally import FALSE_POSITIVE_RATES, Tally

_Z_95 = 1.959963984540054


def wilson_interval(hits: int, rows: int) -> Interval:
    """The 95% Wilson score interval of the share `hits / rows`."""
    centre = hits + _Z_95**2 / 2
    margin = _Z_95 * sqrt(hits * (rows - hits) / rows + _Z_95**2 / 4)
    total = rows + _Z_95**2
    return {
        "low": (centre - margin) / total if hits else 0.0,
        "high": (centre + margin) / total if hits < rows else 1.0,
    }


def classifier_evaluation(tally: Tally, classes: Sequence[Label]) -> ClassifierEvaluation:
    sizes = tally.counts.sum(1)
    rows, hits = int(sizes.sum()), int(tally.counts.trace())
    return {
        "method": "dataset",
        "dataset": None,
        "folds": None,
        "group_by": None,
        "time_by": None,
        "rows": rows,
        "accuracy": hits / rows,
        "accuracy_interval": wilson_interval(hits, rows),
        "error_rate": (rows - hits) / rows,
        "balanced_accuracy": tally.score(BALANCED_ACCURACY),
        "macro_f1": tally.score(MACRO_F1),
        "log_loss": abs(tally.log_loss),
        "roc_auc": tally.roc_auc,
        "baseline": {"label": classes[int(sizes.argmax())], "accuracy": int(sizes.max()) / rows},
        "per_class": [_class_scores(tally, code, label) for code, label in enumerate(classes)],
        "confusion_matrix": {"labels": list(classes), "counts": tally.counts.tolist()},
        "roc_curves": [
            _roc_curve(tally, code, label)
            for code, label in enumerate(classes)
            if tally.pairs[code]
        ],
    }


def _class_scores(tally: Tally, code: int, label: Label) -> ClassScores:
    hits = tally.counts[code, code]
    actual, predicted = tally.counts[code].sum(), tally.counts[:, code].sum()
    return {
        "label": label,
        "rows": int(actual),
        "precision": _ratio(hits, predicted),
        "recall": _ratio(hits, actual),
        "f1": _ratio(2 * hits, actual + predicted),
        "roc_auc": _ratio(tally.areas[code], tally.pairs[code]),
    }


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _roc_curve(tally: Tally, code: int, label: Label) -> RocCurve:
    true_rates = tally.curves[code] / tally.pairs[code]
    return {
        "label": label,
        "false_positive_rates": [0.0, *np.round(FALSE_POSITIVE_RATES, 6).tolist()],
        "true_positive_rates": [0.0, *np.round(true_rates, 4).tolist()],
    }
