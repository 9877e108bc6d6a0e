"""How much of a winner's score is the luck that made it win.

This is bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018), on blocks of the
held-out rows. It needs no further fits.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Predictions, Training
from models.core.metrics import Metric
from models.core.problems import Problem
from models.core.splits import cross_validation
from models.tasks.contract import Figures, SupervisedTask

_BLOCK_COUNT = 10
_RESAMPLES = 1000


def selection_bias(
    task: SupervisedTask,
    training: Training,
    rows: Indices,
    answers: Sequence[Predictions],
    chosen_by: Metric,
) -> Figures:
    """For each metric, the amount to subtract from the winner's figure.

    `answers` are each candidate's for the same held-out `rows`, the winner's first.
    """
    blocks = _blocks(training, rows) if len(answers) > 1 else []
    if not blocks:
        return {}
    truth = training.truth[rows]

    @cache
    def scores(candidate: int, metric: Metric) -> Floats:
        labels, values = answers[candidate]
        found = (task.score(metric, truth[b], Predictions(labels[b], values[b])) for b in blocks)
        return np.array([*map(metric.signed, found)])

    # Each resample chooses a candidate on the blocks that it drew, and tests it on the others.
    count = len(blocks)
    drawn = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
    drawn = drawn[(drawn == 0).any(1)]
    left_out = (drawn == 0) / (drawn == 0).sum(1, keepdims=True)
    table = np.array([scores(candidate, chosen_by) for candidate in range(len(answers))])
    choices = (drawn @ table.T).argmax(1).tolist()
    if not any(choices):
        return {}

    def bias(metric: Metric) -> float:
        # Relative to the winner on the same blocks, which takes out most of the resampling noise.
        leads = np.array([scores(choice, metric) - scores(0, metric) for choice in choices])
        inside, outside = (leads * drawn).mean(), (leads * left_out).sum(1).mean()
        # A runner-up that is simply worse by another metric says nothing of the winner's luck.
        return metric.signed(float(max(0, min(-outside, inside - outside))))

    return {name: amount for name, metric in task.metrics.items() if (amount := bias(metric))}


def _blocks(training: Training, rows: Indices) -> list[Indices]:
    """Positions among `rows`, in blocks that are stratified and keep groups whole."""
    key = training.split_key
    groups = key.take(rows) if key and key.kind == "group_by" else None
    with suppress(Problem):
        splits = cross_validation(training.strata[rows], groups, 0, _BLOCK_COUNT, or_fewer=True)
        return [splits.sides(block)[1] for block in range(splits.fold_count)]
    return []
