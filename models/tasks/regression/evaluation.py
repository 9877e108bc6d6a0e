"""A regression's reported figures, and the warnings that follow from them."""

import sys
from collections.abc import Callable, Iterator
from math import exp, hypot, sqrt

import numpy as np

from models.core.arrays import Floats
from models.core.messages import rounded
from models.core.metrics import MAE, RMSE, VALUE_METRICS, MetricName, root_mean_square
from models.core.problems import Notice
from models.core.splits import thinned
from models.tasks.contract import Figures
from models.tasks.duplicates import Duplicates
from models.tasks.regression.schemas import RegressionEvaluation, SizeRange
from models.tasks.uncertainty import Z_95, Interval

_SIZE_RANGES = 5
_SAMPLE_ROWS = 500
_CAP_QUANTILES = (1, 0.99, 0.9)
_UNSEEN_ERROR = 2
"""In units of the largest error that was seen."""

DesignEffect = Callable[[Floats], float]
"""From a term for each row, how many rows tell as much as one independent row."""


def regression_evaluation(
    truth: Floats,
    answers: Floats,
    selection_bias: Figures | None = None,
    design_effect: DesignEffect = lambda terms: 1,
) -> RegressionEvaluation:
    """`answers` holds each row's (value, low, high)."""
    (values, lows, highs), bias = answers.T, selection_bias or {}
    figures = {n: m.score(truth, values) - bias.get(n, 0) for n, m in VALUE_METRICS.items()}
    covered, errors = (lows <= truth) & (truth <= highs), values - truth
    mean, order = np.full(len(truth), truth.mean()), np.argsort(values, kind="stable")
    sample = thinned(order, _SAMPLE_ROWS)
    ranges = [
        SizeRange(
            low=float(values[rows[0]]),
            high=float(values[rows[-1]]),
            rows=len(rows),
            bias=float(errors[rows].mean()),
            mae=float(np.abs(errors[rows]).mean()),
            interval_coverage=float(covered[rows].mean()),
        )
        for rows in np.array_split(order, min(_SIZE_RANGES, len(order)))
    ]
    return {
        "method": "dataset",
        "dataset": None,
        "folds": None,
        "group_by": None,
        "time_by": None,
        "rows": len(truth),
        "rmse": figures["rmse"],
        "rmse_interval": _rmse_interval(figures["rmse"], errors, design_effect),
        "mae": figures["mae"],
        "r2": figures["r2"],
        "selection_bias": bias,
        "baseline": {
            "value": float(mean[0]),
            "rmse": RMSE.score(truth, mean),
            "mae": MAE.score(truth, mean),
        },
        "interval_coverage": float(covered.mean()),
        "interval_width": float(np.median(highs - lows)),
        "errors_by_size": ranges,
        "sample": {"predicted": values[sample].tolist(), "actual": truth[sample].tolist()},
    }


def _rmse_interval(rmse: float, errors: Floats, design_effect: DesignEffect) -> Interval:
    """A normal interval for the logarithm of the mean squared error, widened for unseen rows.

    Most samples of long-tailed errors lack the rare large ones, so both their mean and their
    spread are too low. The upper end therefore counts one more row, with a larger error than any,
    much as Fay and Feuer's interval for a rate does. The lower end allows for a row with no error.
    """
    if not (unit := root_mean_square(errors)):
        return {"low": rmse, "high": rmse}
    squares = (errors / unit) ** 2  # Their mean is 1.
    rows = len(squares) / design_effect(squares)
    spread, unseen = (
        float(squares.std()) / sqrt(rows),
        _UNSEEN_ERROR**2 * float(squares.max()) / rows,
    )
    low = exp(-Z_95 * hypot(spread, 1 / rows))
    high = (1 + unseen) * exp(Z_95 * hypot(spread, unseen) / (1 + unseen))
    return {"low": rmse * sqrt(low), "high": min(rmse * sqrt(high), sys.float_info.max)}


def _gains_over_the_mean(truth: Floats, values: Floats, metric: MetricName) -> Floats:
    """How much smaller each row's error is than the baseline's, in units of the largest error."""
    errors = np.abs([truth - truth.mean(), truth - values])
    losses = (errors / (errors.max() or 1)) ** (1 if metric == "mae" else 2)
    return np.asarray(losses[0] - losses[1])


def weak_scores(
    evaluation: RegressionEvaluation,
    truth: Floats,
    values: Floats,
    metric: MetricName,
    design_effect: DesignEffect = lambda terms: 1,
) -> Iterator[Notice]:
    """Warns unless the predicted `values` clearly beat always guessing the mean."""
    name, own, baseline = "RMSE", evaluation["rmse"], evaluation["baseline"]["rmse"]
    if metric == "mae":
        name, own, baseline = "MAE", evaluation["mae"], evaluation["baseline"]["mae"]
    gains = _gains_over_the_mean(truth, values, metric)
    # A few huge gains make the standard error as large as the mean. Capping them can only lower
    # the mean, so a lead that is clear without them is a true one.
    capped = (np.minimum(gains, cap) for cap in np.quantile(gains, _CAP_QUANTILES))
    is_clear = any(g.mean() > Z_95 * g.std() * sqrt(design_effect(g) / len(g)) for g in capped)
    if own >= baseline or not is_clear:
        yield {
            "code": "no_better_than_baseline",
            "message": f"With an {name} of {rounded(own)}, the model is not clearly better than "
            f"always guessing the mean ({rounded(baseline)}). It needs more rows, or features that "
            "tell more.",
        }


def duplicate_warnings(duplicates: Duplicates, truth: Floats, values: Floats) -> Iterator[Notice]:
    """An answer counts as right if its error is at most the median one of the fresh rows."""
    errors = np.abs(truth - values)
    fresh = errors[~duplicates.is_duplicate]
    right = errors <= (np.median(fresh) if len(fresh) else 0)
    return duplicates.warnings(
        right, lambda rows: f"the RMSE is {rounded(RMSE.score(truth[rows], values[rows]))}"
    )
