"""Warnings that follow from the classes and the scores."""

from collections.abc import Iterator
from itertools import compress
from math import sqrt

import numpy as np

from models.core.contract import Training
from models.core.messages import listed
from models.core.metrics import MetricName
from models.core.problems import Notice
from models.tasks.classification.evaluation import wilson_interval
from models.tasks.classification.schemas import ClassifierEvaluation
from models.tasks.classification.tally import Tally
from models.tasks.uncertainty import Z_95

_MIN_CLASS_ROWS = 5


def tiny_classes(training: Training) -> Iterator[Notice]:
    if rare := list(compress(training.classes, np.bincount(training.labels) < _MIN_CLASS_ROWS)):
        yield {
            "code": "rare_class",
            "message": f"There are fewer than {_MIN_CLASS_ROWS} rows of {listed(rare)}: too few "
            "to learn or score a class reliably. Add rows, or merge rare classes.",
        }


def weak_scores(
    evaluation: ClassifierEvaluation, tally: Tally, metric: MetricName, design_effect: float = 1
) -> Iterator[Notice]:
    """Warns unless the model clearly beats guessing by `metric`, or for `auto` by a usual one."""
    sizes = tally.counts.sum(1)
    priors, scale = sizes[sizes > 0] / sizes.sum(), sqrt(design_effect)
    commonest = listed([evaluation["baseline"]["label"]])
    # An area under the ROC curve has this standard error when the scores are random.
    error = scale * sqrt(np.mean(sizes.sum() / (12 * np.maximum(tally.pairs[sizes > 0], 1))))
    ranks_well = (evaluation["roc_auc"] or 0) > 0.5 + Z_95 * error
    entropy = -float(priors @ np.log(priors))
    clearly_better = {
        "log_loss": evaluation["log_loss"] + Z_95 * scale * tally.gain_error < entropy,
        "accuracy": evaluation["accuracy_interval"]["low"] > evaluation["baseline"]["accuracy"],
        "roc_auc": ranks_well,
        "average_precision": ranks_well,
    }
    recalls = _recalls_beat_chance(evaluation, design_effect)
    # Uncalibrated probabilities can have a poor log loss and still give good labels.
    clearly_better["auto"] = clearly_better["log_loss"] or clearly_better["accuracy"] or recalls
    # And a very rare class has too few rows for any of those to be clear, while its ranking is.
    clearly_better["auto"] |= (evaluation["roc_auc"] or 0) > 0.5 + 2 * Z_95 * error
    if not clearly_better.get(metric, recalls):
        name = "log loss" if metric == "auto" else metric.replace("_", " ")
        yield {
            "code": "no_better_than_baseline",
            "message": f"By {name}, the model is not clearly better than guessing without the "
            f"features. Its accuracy is {evaluation['accuracy']:.1%}, and always answering "
            f"{commonest} gets {evaluation['baseline']['accuracy']:.1%}. It needs more rows, or "
            "features that tell more.",
        }


def _recalls_beat_chance(evaluation: ClassifierEvaluation, design_effect: float) -> bool:
    counts = np.array(evaluation["confusion_matrix"]["counts"]) / design_effect
    # Whatever ignores the features has recalls that add up to 1.
    lows = [wilson_interval(row[c], row.sum())["low"] for c, row in enumerate(counts) if row.any()]
    luck = evaluation.get("selection_bias", {}).get("balanced_accuracy", 0)
    return sum(lows) - luck * len(lows) > 1


def unpredicted_classes(evaluation: ClassifierEvaluation, known_count: int) -> Iterator[Notice]:
    """Among the first `known_count` classes, which are the model's own."""
    never = [
        scores["label"]
        for scores in evaluation["per_class"][:known_count]
        if scores["precision"] is None and scores["rows"] >= _MIN_CLASS_ROWS
    ]
    if never:
        yield {
            "code": "class_never_predicted",
            "message": f"In the evaluation the model never predicted {listed(never)}. If those "
            "rows matter, raise their `costs`, or add more of them.",
        }
