"""Drops a candidate after its first fold if it is clearly behind one tested on every fold."""

from math import sqrt

import numpy as np

from models.core.contract import Predictions, Training
from models.core.metrics import Metric
from models.evaluation.leaderboard import CandidateResult
from models.tasks.contract import SupervisedTask
from models.tasks.uncertainty import design_effect

_MIN_ROWS = 100
_STANDARD_ERRORS = 1.5


def dropped(
    task: SupervisedTask,
    metric: Metric,
    training: Training,
    started: CandidateResult,
    leader: CandidateResult,
) -> CandidateResult | None:
    """The final result of `started`, tested on the first fold only; None if it goes on.

    It is dropped if it trails by the metric, and by squared error beyond chance. Its scores are
    then the leader's, moved by the gap between the two on that fold.
    """
    if not started.estimates or not leader.estimates or len(started.estimates.rows) < _MIN_ROWS:
        return None
    rows = started.estimates.rows
    truth, own = training.truth[rows], started.answers()
    labels, scores = leader.answers()
    leading = Predictions(labels[: len(rows)], scores[: len(rows)])

    def gap(by: Metric) -> float:
        return task.score(by, truth, own) - task.score(by, truth, leading)

    rises = task.squared_errors(truth, own) - task.squared_errors(truth, leading)
    noise = float(np.std(rises)) * sqrt(design_effect(training, rows, rises) / len(rows))
    if not (metric.signed(gap(metric)) < 0 and rises.mean() > _STANDARD_ERRORS * noise):
        return None
    assert leader.score is not None
    accuracy = leader.accuracy and min(max(leader.accuracy + gap(task.metrics["accuracy"]), 0), 1)
    return CandidateResult(started.candidate, leader.score + gap(metric), accuracy, dropped=True)
