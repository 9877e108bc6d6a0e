"""What the error bars of every task need."""

from math import sqrt

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Training

Z_95 = 1.959963984540054


def wilson_bounds(hits: float, rows: float) -> tuple[float, float]:
    """The ends of the 95% Wilson score interval of the share `hits / rows`."""
    centre = hits + Z_95**2 / 2
    margin = Z_95 * sqrt(max(hits * (rows - hits), 0) / rows + Z_95**2 / 4)
    total = rows + Z_95**2
    low = (centre - margin) / total if hits else 0.0
    return low, (centre + margin) / total if hits < rows else 1.0


def design_effect(training: Training, rows: Indices, terms: Floats) -> float:
    """How many times the variance of these rows' mean term grows because groups are alike."""
    key, centred = training.split_key, terms - terms.mean()
    if key is None or key.kind != "group_by" or not centred.any():
        return 1.0
    group_sums = np.bincount(np.unique(key.values[rows], return_inverse=True)[1], centred)
    return max(float(group_sums @ group_sums / (centred @ centred)), 1.0)
