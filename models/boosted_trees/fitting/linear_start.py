"""Fits the linear start: ridge regression, or logistic regression with the same penalty."""

import numpy as np

from models.boosted_trees.fitting.target import BoostTarget
from models.boosted_trees.linear import ColumnRanges, LinearStart
from models.core.arrays import Floats, Indices

_PENALTY = 5.0
"""On the slopes of standardised columns."""
_CLIPPED_SHARE = 0.002
_STEPS = 20
_LARGEST_STEP = 5.0


def column_ranges(ordered: Floats) -> ColumnRanges:
    """From a sample (columns, rows), with each column sorted."""
    counts = np.maximum((~np.isnan(ordered)).sum(1), 1)
    clipped, each = (counts * _CLIPPED_SHARE).astype(int), np.arange(len(ordered))
    lows, highs = (ordered[each, at].clip(-1e300, 1e300) for at in (clipped, counts - 1 - clipped))
    varies = highs > lows
    lows, highs = np.where(varies, lows, 0), np.where(varies, highs, 1)
    centres = np.nansum(ordered.clip(lows[:, None], highs[:, None]) / counts[:, None], 1)
    return ColumnRanges(lows, highs, centres.clip(lows, highs))


def fit_linear_start(
    ranges: ColumnRanges, columns: Floats, target: BoostTarget, rows: Indices
) -> LinearStart:
    """`columns` are those of the `rows`.

    Conjugate gradients, preconditioned by the squared error's hessian, which one step then solves.
    """
    design = np.column_stack((ranges.scaled(columns), np.ones(len(rows))))
    # A column that hardly varies in these rows gets no great slope.
    penalties = np.append(_PENALTY * np.maximum(design[:, :-1].var(0), 1e-3), 0)
    responses, curvature = target.responses(rows), 0.1 if target.class_count else 1.0
    inverse = np.linalg.inv(curvature * design.T @ design + np.diag(penalties))
    weights = np.zeros((target.score_count, design.shape[1]))
    weights[:, -1] = target.constant(rows)
    scores, direction, last_size = weights @ design.T, np.zeros_like(weights), np.inf
    for _ in range(_STEPS if target.class_count else 1):
        estimates = target.estimates(scores)
        gradient = (estimates - responses) @ design + penalties * weights
        if (size := np.vdot(gradient, descent := gradient @ inverse)) < 1e-12:
            break
        direction, last_size = size / last_size * direction - descent, size
        change = direction @ design.T
        step_curvature, limit = np.vdot(change, change), np.inf
        if target.class_count:
            moved = estimates * change
            step_curvature = np.vdot(moved, change) - (moved.sum(0) ** 2).sum()
            limit = _LARGEST_STEP / abs(change).max()
        step = -np.vdot(gradient, direction) / (step_curvature + (penalties * direction**2).sum())
        step = np.clip(step, -limit, limit)
        weights, scores = weights + step * direction, scores + step * change
    return LinearStart(ranges, weights[:, :-1].T.copy(), weights[:, -1].copy())
