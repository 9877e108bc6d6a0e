"""The rows that choices are made on."""

from dataclasses import replace

import numpy as np

from models.core.arrays import Indices
from models.core.content_order import content_order, evenly_spaced
from models.core.contract import Training
from models.naive_bayes.tallies import Tallies

_USUAL_ROWS = 4096
_LEAST_ROWS = 100
_ROWS_OF_RAREST_CLASS = 100
_MOST_CELLS = 1 << 22
"""Rows × features × classes: 32 MB of evidence."""


def sample_rows(tallies: Tallies, seed: int) -> Indices:
    """A class's only row is left out, since nothing would be left to recognise it by."""
    training, (means, deviations) = tallies.training, tallies.gaussians.whole
    judged = tallies.class_rows > 1
    sizes = tallies.class_rows[judged]
    if not len(sizes):
        return np.empty(0, np.int64)
    wanted = max(_USUAL_ROWS, _ROWS_OF_RAREST_CLASS * sizes.sum() // sizes.min())
    affordable = _MOST_CELLS // (len(training.encoding.features) * len(training.classes))
    count = int(min(wanted, max(affordable, _LEAST_ROWS)))

    def in_order(part: Training) -> Indices:
        return content_order(part, means.ravel(), deviations.ravel(), seed)

    pool, rows, labels = tallies.pool, training.rows, training.labels
    # A pool too small to hold enough of the rarest class would leave its share to chance.
    if pool is None or len(pool) < wanted:
        order = in_order(training)
    else:
        order = pool[in_order(replace(training, rows=rows.take(pool), labels=labels[pool]))]
    return evenly_spaced(order if judged.all() else order[judged[labels[order]]], count)
