"""Keeps long-tailed amounts and a few outliers from deciding the clusters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats, Mask
from models.core.data.encoding import Rows
from models.core.data.table import Feature

LARGEST = float(np.finfo(float).max)

_SAMPLE_ROWS = 10_000
_MAX_OUTLIER_SHARE = 0.05
_FENCE_WIDTHS = 0.75
"""How far beyond the bulk of a column an outlier lies: for normal values, 4 to 8 deviations out."""
_MIN_DISTINCT_VALUES = 15
_MIN_TIMES_THE_MEDIAN = 4
_LONG_SKEWNESS = 1.0
_LONG_KURTOSIS = 6.0
_CLEAR_GAIN = 0.25
"""In log likelihood for each value: what a logarithm must gain where the tail is only moderate."""
_QUANTILES = 100
_MAX_GROUPS = 6


class Tails(NamedTuple):
    log_units: Floats
    """(columns,): a value becomes asinh(value / unit), or stays as it is if the unit is 0.

    Above the unit that is a logarithm, but it also takes zero and negative values.
    """
    fences: Floats
    """(2, columns): a row with a value below the first or above the second is an outlier."""

    @staticmethod
    def untouched(column_count: int) -> "Tails":
        return Tails(np.zeros(column_count), np.outer([-LARGEST, LARGEST], np.ones(column_count)))

    @staticmethod
    def learn(numbers: Floats, features: Sequence[Feature], *, always_log: bool) -> "Tails":
        units, fences = tails = Tails.untouched(len(features))
        sample = np.sort(numbers[:: len(numbers) // _SAMPLE_ROWS + 1].T.copy())
        few = min(_MAX_OUTLIER_SHARE, 0.5 / math.sqrt(max(len(numbers), 1)))
        for column, values in enumerate(sample):
            present = values[~np.isnan(values)]
            cut = int(few * len(present))
            if not len(bulk := present[cut : len(present) - cut]):
                continue
            if features[column].type == "number" and (always_log or _is_long_tailed(bulk)):
                units[column] = _log_unit(bulk)
            if cut:
                fences[:, column] = _fences(bulk[[0, -1]], units[column])
        # Many rare flags, or dark pixels, add up to more than a few rows, and are then ordinary.
        for spared in (fences[0] == fences[1], slice(None)):
            if tails.outliers(numbers) is None:
                fences[:, spared] = [[-LARGEST], [LARGEST]]
        return tails

    def without_fences(self) -> "Tails":
        return Tails.untouched(len(self.log_units))._replace(log_units=self.log_units)

    def outliers(self, numbers: Floats) -> Mask | None:
        """The rows beyond the fences; None if they are too many to be called outliers."""
        beyond, (lows, highs) = np.zeros(len(numbers), bool), self.fences
        if np.any((lows > -LARGEST) | (highs < LARGEST)):
            cells = np.flatnonzero((numbers < lows) | (numbers > highs))
            beyond[cells // numbers.shape[1]] = True
        return beyond if beyond.sum() <= _MAX_OUTLIER_SHARE * len(numbers) else None

    def usual_rows(self, rows: Rows) -> Rows:
        """All but the outliers."""
        beyond = self.outliers(rows.numbers)
        return rows if beyond is None or not beyond.any() else rows.take(np.flatnonzero(~beyond))


def logged(values: Floats, units: Floats | float) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(units, np.arcsinh(np.clip(values / units, -LARGEST, LARGEST)), values)


def unlogged(values: Floats, units: Floats | float) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(units, np.clip(np.sinh(values) * units, -LARGEST, LARGEST), values)


def _log_unit(values: Floats) -> float:
    """Near the smallest magnitude; higher with both signs, lest the sign alone make two groups."""
    sizes = np.sort(np.abs(values[values != 0]))
    rarer_sign = min(int((values < 0).sum()), int((values > 0).sum()))
    return float(sizes[max(rarer_sign, len(sizes) // 100)]) if len(sizes) else 0.0


def _is_long_tailed(ordered: Floats) -> bool:
    """Whether the values have a tail, and their logarithms suit k-means better than they do.

    A tail alone is not enough: tight groups of unequal sizes have one too, and a logarithm would
    blur them. So likelihoods are compared, as Box and Cox do. Zeros have no magnitude to compare.
    """
    values = ordered[ordered != 0]
    if np.count_nonzero(values[1:] != values[:-1]) < _MIN_DISTINCT_VALUES:
        return False
    values = values / np.abs(values).max()
    if abs(values[len(values) // 2]) > 1 / _MIN_TIMES_THE_MEDIAN:
        return False
    scores = (values - values.mean()) / values.std()
    skewness, kurtosis = abs((scores**2 * scores).mean()), ((scores**2) ** 2).mean()
    is_long = skewness > _LONG_SKEWNESS or kurtosis > _LONG_KURTOSIS
    if not is_long and skewness < _LONG_SKEWNESS / 2:
        return False
    unit, count = max(_log_unit(values), 1e-300), min(_QUANTILES, len(values))
    values = values[(2 * np.arange(count) + 1) * len(values) // (2 * count)]
    jacobian = -np.log(np.hypot(values, unit)).mean()
    gain = _log_likelihood(logged(values, unit)) + jacobian - _log_likelihood(values)
    return bool(gain > (0 if is_long else _CLEAR_GAIN))


def _log_likelihood(ordered: Floats) -> float:
    """The best mean log likelihood, up to a constant, under a few normal groups of equal spread.

    The groups are those of exact k-means in one dimension, found by dynamic programming.
    """
    count, centred = len(ordered), ordered - ordered.mean()
    ends, sums, squares = (np.cumsum([0, *centred**power]) for power in range(3))
    # Each is (start, end), for the group of the values from start up to end.
    sizes = ends - ends[:, None]
    errors = squares - squares[:, None] - (sums - sums[:, None]) ** 2 / sizes.clip(1)
    errors[sizes < 1] = np.inf
    entropies = -sizes / count * np.log(sizes.clip(1) / count)
    error, entropy, best = errors[0], entropies[0], -np.inf
    for _ in range(_MAX_GROUPS):
        best = max(best, -np.log(max(error[-1], 1e-12 * squares[-1], 1e-300)) / 2 - entropy[-1])
        starts, every = (error[:, None] + errors).argmin(0), np.arange(count + 1)
        error = error[starts] + errors[starts, every]
        entropy = entropy[starts] + entropies[starts, every]
    return float(best)


def _fences(ends: Floats, unit: float) -> Floats:
    if ends[0] == ends[1]:
        return ends
    low, high = logged(ends, unit)
    with np.errstate(over="ignore"):
        margin = _FENCE_WIDTHS * (high - low)
        return np.clip(unlogged(np.array([low - margin, high + margin]), unit), -LARGEST, LARGEST)
