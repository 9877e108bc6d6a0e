"""Gaussian naive Bayes: a normal distribution for each numeric column and class."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.threads import map_chunks
from models.core.data.moments import Moments

_MIN_DEVIATION = 1e-9
"""The smallest standard deviation of a class, as a share of its column's."""
_BLOCK_VALUES = 1 << 15
_TINY = float(np.finfo(float).tiny)
_HUGE = float(np.finfo(float).max)
MAX_PENALTY = 1000.0
"""Caps one value's log-likelihood ratio, so that an outlier does not decide its column's weight."""


class Gaussians(NamedTuple):
    """Means and standard deviations, each (columns, classes)."""

    means: Floats
    deviations: Floats

    def of_columns(self, columns: slice) -> "Gaussians":
        return Gaussians(self.means[columns], self.deviations[columns])


def pooled(present: Floats, gaussians: Gaussians) -> Gaussians:
    """Each column's mean and deviation (columns, 1), with classes weighted by `present`."""
    shares = present / np.maximum(present.sum(1, keepdims=True), 1)
    # Offsets from one class's mean are exactly 0 in a constant column, and halves cannot overflow.
    origin = np.take_along_axis(gaussians.means, present.argmax(1)[:, None], 1) / 2
    offsets = gaussians.means / 2 - origin
    shift = (shares * offsets).sum(1, keepdims=True)
    parts = np.sqrt(shares) * np.hypot(offsets - shift, gaussians.deviations / 2)
    half_deviation = np.minimum(np.hypot.reduce(parts, 1, keepdims=True), _HUGE / 2)
    return Gaussians(np.clip(origin + shift, -_HUGE / 2, _HUGE / 2) * 2, half_deviation * 2)


class GaussianStatistics:
    """The numeric columns' moments by class. `present` (columns, classes) counts their values."""

    def __init__(self, by_class: Moments) -> None:
        self.present = by_class.present.T.copy()
        self._measured = Gaussians(by_class.mean.T.copy(), by_class.deviation.T.copy())
        self.overall = pooled(self.present, self._measured)

    def smoothed(self) -> Gaussians:
        return _smoothed(self.present, self._measured, self.overall)

    def leave_one_out(self, numbers: Floats, labels: Codes, out: Floats) -> None:
        """Fills `out` (columns, classes, rows) with leave-one-out log likelihoods."""

        def fill(start: int, end: int) -> None:
            block = slice(start, end)
            by_class, overall = self._measured.of_columns(block), self.overall.of_columns(block)
            _leave_one_out(
                self.present[block], by_class, overall, numbers[:, block], labels, out[block]
            )

        map_chunks(fill, len(out), _BLOCK_VALUES // len(labels) + 1)


def _leave_one_out(
    present: Floats,
    by_class: Gaussians,
    overall: Gaussians,
    numbers: Floats,
    labels: Codes,
    out: Floats,
) -> None:
    centre, width = overall.means, np.maximum(overall.deviations, _TINY)

    def standardised(values: Floats) -> Floats:
        return (values / 2 - centre / 2) / width * 2

    values = standardised(np.ascontiguousarray(numbers.T))
    means = standardised(np.where(present > 0, by_class.means, centre))
    measured = Gaussians(means, by_class.deviations / width)
    unit = Gaussians(np.zeros_like(width), np.ones_like(width))
    gaussians = _smoothed(present, measured, unit)
    for label, (mean, deviation) in enumerate(
        zip(gaussians.means.T, gaussians.deviations.T, strict=True)
    ):
        out[:, label] = _log_density(values, Gaussians(mean[:, None], deviation[:, None]))

    # For a row's own class, take its value back out of the mean and the variance.
    count = present[:, labels]
    others, offsets = np.maximum(count - 1, 1), values - means[:, labels]
    variance = measured.deviations[:, labels] ** 2
    left = (variance - offsets**2 / others) * count / others
    left = np.where(left > _MIN_DEVIATION * variance, left, 0)  # Less than this is rounding.
    own = _smoothed(count - 1, Gaussians(means[:, labels] - offsets / others, np.sqrt(left)), unit)
    out[:, labels, np.arange(len(labels))] = _log_density(values, own)

    out -= out.max(1, keepdims=True)
    uninformative = np.isnan(values) | (overall.deviations < _TINY)
    np.copyto(out, 0, where=uninformative[:, None])
    np.maximum(out, -MAX_PENALTY, out=out)


def _smoothed(present: Floats, measured: Gaussians, overall: Gaussians) -> Gaussians:
    """Makes every deviation positive. A class with no value gets its column's Gaussian, and one
    whose n values are all equal gets the column's deviation / √(n + 1)."""
    deviations = np.where(
        measured.deviations > 0,
        np.maximum(measured.deviations, _MIN_DEVIATION * overall.deviations),
        overall.deviations / np.sqrt(np.maximum(present, 0) + 1),
    )
    return Gaussians(
        np.where(present > 0, measured.means, overall.means), np.maximum(deviations, _TINY)
    )


def _log_density(values: Floats, gaussians: Gaussians) -> Floats:
    return -0.5 * ((values - gaussians.means) / gaussians.deviations) ** 2 - np.log(
        gaussians.deviations
    )
