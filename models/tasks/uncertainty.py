"""What the error bars of every task need."""

from math import sqrt

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Floats, Indices
from models.core.contract import Training

Z_95 = 1.959963984540054
Z_99 = 2.5758293035489004


class Interval(TypedDict):
    """A 95% confidence interval."""

    low: float
    high: float


def wilson_bounds(hits: float, rows: float) -> tuple[float, float]:
    """The ends of the 95% Wilson score interval of the share `hits / rows`."""
    centre = hits + Z_95**2 / 2
    margin = Z_95 * sqrt(max(hits * (rows - hits), 0) / rows + Z_95**2 / 4)
    total = rows + Z_95**2
    low = (centre - margin) / total if hits else 0.0
    return low, (centre + margin) / total if hits < rows else 1.0


def is_clearly_lower(losses: Floats, mean: float, mean_square: float, rows: int) -> bool:
    """Whether `losses` are lower than those of `rows` other rows, by a pooled z-test."""
    share = rows / (rows + len(losses))
    pooled_mean = share * mean + (1 - share) * losses.mean()
    variance = share * mean_square + (1 - share) * np.mean(losses**2) - pooled_mean**2
    error = sqrt(max(variance, 0) * (1 / rows + 1 / len(losses)))
    return bool(mean - losses.mean() > Z_99 * error)


def design_effect(training: Training, rows: Indices, terms: Floats) -> float:
    """How many times the variance of these rows' mean term grows because groups are alike."""
    key, centred = training.split_key, terms - terms.mean()
    if key is None or key.kind != "group_by" or not centred.any():
        return 1.0
    group_sums = np.bincount(np.unique(key.values[rows], return_inverse=True)[1], centred)
    return max(float(group_sums @ group_sums / (centred @ centred)), 1.0)
