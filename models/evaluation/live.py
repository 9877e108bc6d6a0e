"""Compares a model's score on real outcomes with its score at training."""

from math import sqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from models.core.contract import Json, Predictions
from models.core.metrics import Metric
from models.tasks.contract import SupervisedTask
from models.tasks.uncertainty import Z_99

Verdict = Literal["too_few_outcomes", "as_expected", "worse", "better"]

_MIN_OUTCOMES, _MIN_OUTCOMES_FOR_BETTER = 30, 1000
_RESAMPLES, _RESAMPLED_ROWS = 60, 1000
_LEAST_CHANGE = 0.05
"""Of the error at training: for a score such as accuracy, of its distance from 1."""


def verdict(
    task: SupervisedTask,
    metric: Metric,
    truth: NDArray[Any],
    answers: Predictions,
    evaluation: Json,
) -> Verdict:
    """`as_expected` unless the difference is beyond the sampling error of both scores.

    `evaluation` is that of the model's training job.
    """
    if len(truth) < _MIN_OUTCOMES:
        return "too_few_outcomes"
    training_score, training_rows = evaluation[metric.name], evaluation["rows"]
    # The bootstrap, on fewer rows than there are if those are many.
    size = min(len(truth), _RESAMPLED_ROWS)
    scores = [
        task.score(metric, truth[rows], Predictions(answers.labels[rows], answers.scores[rows]))
        for rows in np.random.default_rng(0).integers(len(truth), size=(_RESAMPLES, size))
    ]
    error = float(np.std(scores)) * sqrt(size * (1 / len(truth) + 1 / training_rows))
    gain = metric.signed(task.score(metric, truth, answers) - training_score)
    at_training = 1 - training_score if metric.higher_is_better else training_score
    if abs(gain) <= max(Z_99 * error, _LEAST_CHANGE * abs(at_training)):
        return "as_expected"
    if gain < 0:
        return "worse"
    is_sure = len(truth) >= _MIN_OUTCOMES_FOR_BETTER and task.confirms_gain(
        evaluation, truth, answers
    )
    return "better" if is_sure else "as_expected"
