"""The rows that choices are made on."""

import numpy as np

from models.core.arrays import Indices
from models.core.content_order import content_order, evenly_spaced
from models.naive_bayes.tallies import Tallies

_USUAL_ROWS = 4096
_LEAST_ROWS = 100
_ROWS_OF_RAREST_CLASS = 100
_MOST_CELLS = 1 << 22
"""Rows × features × classes: 32 MB of evidence."""


def sample_rows(tallies: Tallies, seed: int) -> Indices:
    """A class's only row is left out, since nothing would be left to recognise it by."""
    training, (means, deviations) = tallies.training, tallies.gaussians.whole
    order = content_order(training, means.ravel(), deviations.ravel(), seed)
    order = order[np.repeat(tallies.class_rows > 1, tallies.class_rows)]
    if not len(order):
        return order
    rarest = tallies.class_rows[tallies.class_rows > 1].min()
    wanted = max(_USUAL_ROWS, _ROWS_OF_RAREST_CLASS * len(order) // rarest)
    affordable = _MOST_CELLS // (len(training.encoding.features) * len(training.classes))
    return evenly_spaced(order, int(min(wanted, max(affordable, _LEAST_ROWS))))
