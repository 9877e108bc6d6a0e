"""Within-class ZCA whitening of the numbers, with the correlations shrunk towards zero.

Correlated columns would otherwise count twice and hide the small difference between them, which
often separates the classes. ZCA keeps each column closest to itself, so its weight still applies.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import map_chunks
from models.core.data.moments import moments
from models.core.data.scaling import ColumnScaling
from models.core.fitted_state import FittedState

_SHRINKAGE = 0.3
_LEAST_WITHIN_SHARE = 0.05
_CHUNK_ROWS = 4096
_HUGE = 1e300

_GRID = 1024
"""Residuals are rounded to whole steps of 1/_GRID, whose products add up exactly in any order."""


@dataclass(frozen=True)
class Decorrelation:
    """Within-class `deviations` (numbers,) and the square whitening matrix; empty if unused."""

    deviations: Floats = field(default_factory=lambda: np.empty(0))
    mixing: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def learn(cls, numbers: Floats, labels: Codes) -> Self:
        by_class = moments(numbers, labels, int(labels.max()) + 1)
        overall = moments(numbers)
        total = ColumnScaling.of(overall, "standard").spreads
        squares = (by_class.present * (by_class.deviation / total) ** 2).sum(0)
        within = np.sqrt(squares / np.maximum(overall.present[0], 1))
        deviations = total * np.maximum(within, _LEAST_WITHIN_SHARE)

        def products(start: int, end: int) -> Floats:
            halves = numbers[start:end] / 2 - by_class.mean[labels[start:end]] / 2
            steps = np.rint(np.nan_to_num(halves / deviations) * (2 * _GRID))
            return np.asarray(steps.T @ steps)

        chunk_size = max(_CHUNK_ROWS, 8 * numbers.shape[1])
        summed = np.sum(map_chunks(products, len(numbers), chunk_size), axis=0)
        correlations = summed * ((1 - _SHRINKAGE) / _GRID**2 / len(numbers))
        np.fill_diagonal(correlations, 1)
        values, vectors = np.linalg.eigh(correlations)
        return cls(deviations, (vectors / np.sqrt(values)) @ vectors.T)

    @classmethod
    def read(cls, fitted: FittedState, count: int) -> Self:
        count = count if fitted.params["feature_weights"] == "decorrelated" else 0
        return cls(
            fitted.array("deviations", np.float64, (count,), np.finfo(float).smallest_subnormal),
            fitted.array("mixing", np.float64, (count, count), -1e3, 1e3),
        )

    def apply(self, numbers: Floats, means: Floats) -> None:
        """Whitens in place. Columns keep their unit and mean; NaN counts as the mean."""

        def mix(start: int, end: int) -> None:
            _mix(numbers[start:end], means, self.deviations, self.mixing, np.empty(len(means)))

        map_chunks(mix, len(numbers), _CHUNK_ROWS)


@borrowing_kernel
def _mix(numbers: Floats, means: Floats, deviations: Floats, mixing: Floats, sums: Floats) -> None:
    """A matrix product that, unlike BLAS, gives a row the same bits in any batch."""
    for row in numbers:
        for column in range(len(row)):
            sums[column] = 0
        for source in range(len(row)):
            score = (row[source] - means[source]) / deviations[source]
            score = max(-_HUGE, min(score, _HUGE)) if score == score else 0.0
            for column in range(len(row)):
                sums[column] += score * mixing[source, column]
        for column in range(len(row)):
            row[column] = max(-_HUGE, min(means[column] + sums[column] * deviations[column], _HUGE))
