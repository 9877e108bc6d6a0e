"""Compares a model's score on real outcomes with its score at training."""

from math import sqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from models.core.contract import Predictions
from models.core.metrics import Metric
from models.tasks.contract import SupervisedTask

Verdict = Literal["too_few_outcomes", "as_expected", "worse", "better"]

_MIN_OUTCOMES = 30
_RESAMPLES, _RESAMPLED_ROWS = 60, 1000
_STANDARD_ERRORS = 2.6
_LEAST_CHANGE = 0.05
"""Of the error at training: for a score such as accuracy, of its distance from 1."""


def verdict(
    task: SupervisedTask,
    metric: Metric,
    truth: NDArray[Any],
    answers: Predictions,
    training_score: float,
    training_rows: int,
) -> Verdict:
    """`as_expected` unless the difference is beyond the sampling error of both scores."""
    if len(truth) < _MIN_OUTCOMES:
        return "too_few_outcomes"
    # The bootstrap, on fewer rows than there are if those are many.
    size = min(len(truth), _RESAMPLED_ROWS)
    scores = [
        task.score(metric, truth[rows], Predictions(answers.labels[rows], answers.scores[rows]))
        for rows in np.random.default_rng(0).integers(len(truth), size=(_RESAMPLES, size))
    ]
    error = float(np.std(scores)) * sqrt(size * (1 / len(truth) + 1 / training_rows))
    gain = metric.signed(task.score(metric, truth, answers) - training_score)
    at_training = 1 - training_score if metric.higher_is_better else training_score
    if abs(gain) <= max(_STANDARD_ERRORS * error, _LEAST_CHANGE * abs(at_training)):
        return "as_expected"
    if gain < 0:
        return "worse"
    # A small sample that happens to hold no hard row has a good score, and no spread to show it.
    return "better" if len(truth) >= _RESAMPLED_ROWS else "as_expected"
