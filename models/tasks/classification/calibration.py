"""Fits `ClassCalibration`'s curve to held-out probabilities, by penalised maximum likelihood."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.calibration import ClassCalibration
from models.core.splits import thinned

MIN_CALIBRATED_ROWS = 30
_MAX_CELLS = 200_000
_MAX_CELLS_FOR_SMOOTHING = 8_000
_MIN_ROWS_PER_CLASS = 20
# In units of each class's share of the rows. The last suits votes that say little.
_SMOOTHINGS = (0.003, 0.02, 0.1, 0.5)
_SCALES = (0.05, 20.0)
# Normal priors that hold a small table's scale near 1 and its offsets near 0.
_SCALE_PRECISION, _OFFSET_PRECISION = 2.0, 2.0
# One wild row must not flatten every other row's probabilities.
_LEAST_ESTIMATE = 1e-15
_MAX_STEPS = 25
_CLOSE_ENOUGH = 0.05


class _Curve(NamedTuple):
    loss: float
    smoothing: float
    coefficients: Floats
    """The scale, then each class's offset."""


def fit_calibration(
    truth: Codes, estimates: Floats, sizes: Indices, costs: Floats, *, smooth: bool
) -> ClassCalibration:
    """`estimates` is (rows, classes), and `sizes` each class's number of training rows.

    With too few rows to fit anything, it only keeps the probabilities off 0 and 1.
    """
    priors = sizes / sizes.sum()
    start = np.append(1.0, np.zeros(len(priors)))
    curve = _Curve(0, _SMOOTHINGS[1] * smooth, start)
    if len(truth) >= MIN_CALIBRATED_ROWS:
        if smooth:
            sample = _sample(truth, estimates, _MAX_CELLS_FOR_SMOOTHING)
            curves = [curve := _newton(*sample, priors, s, curve.coefficients) for s in _SMOOTHINGS]
            curve = min(curves, key=lambda each: each.loss)
        curve = _newton(*_sample(truth, estimates, _MAX_CELLS), priors, *curve[1:])
    scale, offsets = curve.coefficients[0], curve.coefficients[1:]
    # So many rows cannot rule out an exception in the next, which may be of the rarest class.
    supported = np.log((sizes.sum() + 1) / priors.min())
    # With odds below the ratio of the costs, every row would get the dearest class.
    return ClassCalibration(
        scale=scale,
        smoothing=(curve.smoothing * priors).tolist(),
        offsets=(offsets + (1 - scale) * np.log(priors)).tolist(),
        max_log_odds=max(supported, np.ptp(np.log(costs))),
    )


def _sample(truth: Codes, estimates: Floats, max_cells: int) -> tuple[Codes, Floats, Floats]:
    """Thins the large classes. Returns the truth, (classes, rows) estimates and row weights."""
    sizes = np.bincount(truth)
    quota = max(max_cells // (estimates.shape[1] * len(sizes)), _MIN_ROWS_PER_CLASS)
    by_class = np.split(np.argsort(truth, kind="stable"), np.cumsum(sizes)[:-1])
    rows = np.concatenate([thinned(each, quota) for each in by_class])
    return truth[rows], estimates[rows].T.copy(), np.maximum(sizes / quota, 1)[truth[rows]]


def _newton(
    truth: Codes,
    estimates: Floats,
    weights: Floats,
    priors: Floats,
    smoothing: float,
    start: Floats,
) -> _Curve:
    """Damped Newton steps on logit = scale * ln(estimate / prior + smoothing) + ln(prior) + offset.

    In this form a scale of 0 gives the priors, so the offsets need not make up for a low scale.
    """
    ratios = np.log(np.maximum(estimates, _LEAST_ESTIMATE) / priors[:, None] + smoothing)
    targets = (truth == np.c_[: len(priors)]) * weights
    if smoothing:
        # One row's worth of doubt, as in Platt scaling: a hundred unanimous votes that all came
        # true do not make the next one certain.
        targets += (priors[:, None] * weights - targets) / (weights.sum() + 1)
    precisions = np.append(_SCALE_PRECISION, np.full(len(priors), _OFFSET_PRECISION))
    neutral = np.append(1.0, np.zeros(len(priors)))
    observed = np.append(np.vdot(targets, ratios), targets.sum(1))

    def loss_at(coefficients: Floats) -> tuple[float, Floats]:
        logits = coefficients[0] * ratios + (np.log(priors) + coefficients[1:])[:, None]
        logits -= logits.max(0)
        totals = (shares := np.exp(logits)).sum(0)
        penalty = precisions @ (coefficients - neutral) ** 2 / 2
        loss = weights @ np.log(totals) - np.vdot(targets, logits)
        return float(loss + penalty), shares / totals

    coefficients, (loss, shares) = start, loss_at(start)
    for _ in range(_MAX_STEPS):
        weighted, means = shares * weights, (shares * ratios).sum(0)
        centred, expected = ratios - means, weighted.sum(1)
        hessian = np.diag(precisions + np.append((weighted * centred**2).sum(), expected))
        hessian[0, 1:] = hessian[1:, 0] = (weighted * centred).sum(1)
        hessian[1:, 1:] -= weighted @ shares.T
        gradient = np.append(weights @ means, expected) - observed
        gradient += precisions * (coefficients - neutral)
        step = np.linalg.solve(hessian, gradient)
        if not _SCALES[0] <= coefficients[0] - step[0] <= _SCALES[1]:
            # The scale stops at its bound, and the offsets take their best step given that.
            step[0] = coefficients[0] - np.clip(coefficients[0] - step[0], *_SCALES)
            step[1:] = np.linalg.solve(hessian[1:, 1:], gradient[1:] - hessian[1:, 0] * step[0])
        while gradient @ step > _CLOSE_ENOUGH and (found := loss_at(coefficients - step))[0] > loss:
            step /= 2
        if gradient @ step <= _CLOSE_ENOUGH:
            break
        coefficients, (loss, shares) = coefficients - step, found
    return _Curve(loss, smoothing, coefficients)
