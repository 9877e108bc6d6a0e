"""Warnings that follow from the classes and the scores."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from models.core.contract import Training
from models.core.messages import listed
from models.core.metrics import ACCURACY, Metric
from models.core.problems import Notice
from models.tasks.classification.evaluation import wilson_interval
from models.tasks.classification.schemas import ClassifierEvaluation

_MIN_CLASS_ROWS = 5


def rare_classes(training: Training) -> Iterator[Notice]:
    if rare := list(compress(training.classes, np.bincount(training.labels) < _MIN_CLASS_ROWS)):
        yield {
            "code": "rare_class",
            "message": f"There are fewer than {_MIN_CLASS_ROWS} rows of {listed(rare)}: too few "
            "to learn or score a class reliably. Add rows, or merge rare classes.",
        }


def weak_scores(evaluation: ClassifierEvaluation, metric: Metric) -> Iterator[Notice]:
    """`metric` is the one that the model was chosen by."""
    baseline = evaluation["baseline"]
    beats_baseline = evaluation["accuracy_interval"]["low"] > baseline["accuracy"]
    # A model that is meant to find rare classes may give up accuracy to do so.
    if not beats_baseline and (metric is ACCURACY or not _recalls_beat_chance(evaluation)):
        yield {
            "code": "no_better_than_baseline",
            "message": f"At {evaluation['accuracy']:.1%} accuracy, the model is not clearly better "
            f"than the baseline of always guessing {listed([baseline['label']])} "
            f"({baseline['accuracy']:.1%}). It needs more rows, or features that tell more.",
        }


def _recalls_beat_chance(evaluation: ClassifierEvaluation) -> bool:
    counts = evaluation["confusion_matrix"]["counts"]
    # Whatever ignores the features has recalls that add up to 1.
    lows = [wilson_interval(row[c], sum(row))["low"] for c, row in enumerate(counts) if any(row)]
    return sum(lows) > 1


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
            "rows matter, set `class_weights` to balanced, or add more of them.",
        }
