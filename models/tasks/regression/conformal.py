"""Sizes prediction intervals by split conformal prediction, with errors scaled by the spread."""

from math import ceil

import numpy as np

from models.core.arrays import Floats
from models.core.calibration import IntervalCalibration

_BLENDS = (0.0, 0.25, 0.5, 0.75, 0.9)
_MIN_ROWS_TO_CHOOSE_A_BLEND = 100
_USUAL_BLEND = 0.5


def fit_intervals(
    truth: Floats, estimates: Floats, coverage: float, *, non_negative: bool
) -> IntervalCalibration:
    """`estimates` holds each held-out row's (value, spread).

    An interval's width blends a constant with the row's spread. The blend with the best interval
    score is kept, so a spread that says nothing of the errors is ignored.
    """
    values, spreads = estimates.T
    errors = np.abs(truth - (np.maximum(values, 0) if non_negative else values))
    mean_spread = float(spreads.mean())
    relative = spreads / mean_spread if mean_spread else np.ones(len(spreads))
    rank = min(ceil((len(errors) + 1) * coverage), len(errors)) - 1

    def fitted(blend: float) -> tuple[float, float, float]:
        """The interval score (Gneiting and Raftery, 2007), the blend, and the conformal factor."""
        scales = 1 - blend + blend * relative
        factor = float(np.partition(errors / scales, rank)[rank])
        misses = np.maximum(errors - factor * scales, 0)
        return factor + float(misses.mean()) / (1 - coverage), blend, factor

    blends = _BLENDS if len(errors) >= _MIN_ROWS_TO_CHOOSE_A_BLEND else [_USUAL_BLEND]
    _, blend, factor = min(map(fitted, blends if mean_spread else [0.0]))
    return IntervalCalibration(
        coverage=coverage,
        margin=factor * (1 - blend),
        margin_per_spread=factor * blend / (mean_spread or 1),
        non_negative=non_negative,
    )
