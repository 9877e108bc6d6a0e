"""A classifier's reported figures, from the tally of its answers."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from models.core.arrays import Floats
from models.core.data.labels import Label
from models.core.metrics import ACCURACY, BALANCED_ACCURACY, MACRO_F1, positive_classes
from models.tasks.classification.schemas import (
    CalibrationRange,
    ClassifierEvaluation,
    ClassScores,
    RocCurve,
    Threshold,
)
from models.tasks.classification.tally import CUTS, FALSE_POSITIVE_RATES, Tally
from models.tasks.contract import Figures
from models.tasks.uncertainty import Interval, wilson_bounds


def wilson_interval(hits: float, rows: float) -> Interval:
    low, high = wilson_bounds(hits, rows)
    return {"low": low, "high": high}


def classifier_evaluation(
    tally: Tally,
    classes: Sequence[Label],
    selection_bias: Figures | None = None,
    design_effect: float = 1,
) -> ClassifierEvaluation:
    """`design_effect` is how many rows tell as much as one independent row."""
    sizes, bias = tally.counts.sum(1), selection_bias or {}
    rows, positives = int(sizes.sum()), positive_classes(sizes)

    def share(name: str, value: float) -> float:
        return max(value - bias.get(name, 0), 0.0)

    accuracy = share("accuracy", ACCURACY.of_counts(tally.counts))
    # With two classes the tables are about the rarer one, and otherwise about the label given.
    series = int(positives[-1]) if len(classes) == 2 else 0
    histogram, label = tally.histograms[series], classes[series] if len(classes) == 2 else None
    counts, predicted, observed = histogram
    return {
        "method": "dataset",
        "dataset": None,
        "folds": None,
        "group_by": None,
        "time_by": None,
        "rows": rows,
        "accuracy": accuracy,
        "accuracy_interval": wilson_interval(accuracy * rows / design_effect, rows / design_effect),
        "error_rate": 1 - accuracy,
        "balanced_accuracy": share("balanced_accuracy", BALANCED_ACCURACY.of_counts(tally.counts)),
        "macro_f1": share("macro_f1", MACRO_F1.of_counts(tally.counts)),
        "log_loss": abs(tally.log_loss) - bias.get("log_loss", 0),
        "roc_auc": None if tally.roc_auc is None else share("roc_auc", tally.roc_auc),
        "average_precision": share(
            "average_precision", float(np.mean(tally.precisions[positives] / sizes[positives]))
        ),
        "selection_bias": bias,
        "positive_class": label,
        "calibration_error": float(np.abs(predicted - observed).sum() / counts.sum()),
        "calibration": _calibration_table(histogram),
        "thresholds": _threshold_table(histogram, rows if label is None else int(sizes[series])),
        "baseline": {"label": classes[int(sizes.argmax())], "accuracy": int(sizes.max()) / rows},
        "per_class": [_class_scores(tally, code, label) for code, label in enumerate(classes)],
        "confusion_matrix": {"labels": list(classes), "counts": tally.counts.tolist()},
        "roc_curves": [
            _roc_curve(tally, code, label)
            for code, label in enumerate(classes)
            if tally.pairs[code]
        ],
    }


def _calibration_table(histogram: Floats) -> list[CalibrationRange]:
    ranges = zip(pairwise([*CUTS.tolist(), 1.0]), histogram.T.tolist(), strict=True)
    return [
        {"low": low, "high": high, "rows": int(n), "predicted": total / n, "observed": right / n}
        for (low, high), (n, total, right) in ranges
        if n
    ]


def _threshold_table(histogram: Floats, positives: int) -> list[Threshold]:
    flagged, _, found = np.cumsum(histogram[:, ::-1], axis=1)[:, ::-1]
    return [
        {
            "threshold": float(CUTS[cut]),
            "precision": _ratio(found[cut], flagged[cut]),
            "recall": _ratio(found[cut], positives),
            "flagged": float(flagged[cut] / flagged[0]),
        }
        for cut in range(1, len(CUTS))
    ]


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
