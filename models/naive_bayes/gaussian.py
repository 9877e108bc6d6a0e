"""Numbers as a bell curve for each class."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.threads import map_chunks
from models.core.data.moments import Moments

_FLOOR = 1e-9
"""The narrowest bell, as a share of its column's standard deviation."""
_BLOCK_VALUES = 1 << 15
_TINY = float(np.finfo(float).tiny)
_HUGE = float(np.finfo(float).max)
_WORST_HELD_OUT = 1000.0
"""Caps one held-out value's evidence, so that an outlier does not settle its column's weight."""


class Bells(NamedTuple):
    """Each is (columns, classes)."""

    means: Floats
    deviations: Floats

    def of_columns(self, columns: slice) -> "Bells":
        return Bells(self.means[columns], self.deviations[columns])


def pooled(present: Floats, bells: Bells) -> Bells:
    """One bell for each column, over all classes: (columns, 1). A constant column's has width 0."""
    shares = present / np.maximum(present.sum(1, keepdims=True), 1)
    # Offsets from one class's mean are exactly 0 in a constant column, and halves cannot overflow.
    origin = np.take_along_axis(bells.means, present.argmax(1)[:, None], 1) / 2
    offsets = bells.means / 2 - origin
    shift = (shares * offsets).sum(1, keepdims=True)
    parts = np.sqrt(shares) * np.hypot(offsets - shift, bells.deviations / 2)
    half_deviation = np.minimum(np.hypot.reduce(parts, 1, keepdims=True), _HUGE / 2)
    return Bells(np.clip(origin + shift, -_HUGE / 2, _HUGE / 2) * 2, half_deviation * 2)


class Gaussians:
    """The numeric columns' statistics by class."""

    def __init__(self, by_class: Moments) -> None:
        self.present = by_class.present.T.copy()
        self._measured = Bells(by_class.mean.T.copy(), by_class.deviation.T.copy())
        self.whole = pooled(self.present, self._measured)

    def bells(self) -> Bells:
        return _usable(self.present, self._measured, self.whole)

    def held_out(self, numbers: Floats, labels: Codes, evidence: Floats) -> None:
        """Fills `evidence` (columns, classes, rows), each row left out of its own class's bell."""

        def fill(start: int, end: int) -> None:
            block = slice(start, end)
            by_class, whole = self._measured.of_columns(block), self.whole.of_columns(block)
            _held_out(
                self.present[block], by_class, whole, numbers[:, block], labels, evidence[block]
            )

        map_chunks(fill, len(evidence), _BLOCK_VALUES // len(labels) + 1)


def _held_out(
    present: Floats, by_class: Bells, whole: Bells, numbers: Floats, labels: Codes, evidence: Floats
) -> None:
    centre, width = whole.means, np.maximum(whole.deviations, _TINY)

    def standard(values: Floats) -> Floats:
        return (values / 2 - centre / 2) / width * 2

    values = standard(np.ascontiguousarray(numbers.T))
    means = standard(np.where(present > 0, by_class.means, centre))
    measured = Bells(means, by_class.deviations / width)
    unit = Bells(np.zeros_like(width), np.ones_like(width))
    bells = _usable(present, measured, unit)
    for label, (mean, deviation) in enumerate(zip(bells.means.T, bells.deviations.T, strict=True)):
        evidence[:, label] = _log_density(values, Bells(mean[:, None], deviation[:, None]))

    count = present[:, labels]
    others, offsets = np.maximum(count - 1, 1), values - means[:, labels]
    variance = measured.deviations[:, labels] ** 2
    left = (variance - offsets**2 / others) * count / others
    left = np.where(left > _FLOOR * variance, left, 0)  # Less than this is rounding.
    own = _usable(count - 1, Bells(means[:, labels] - offsets / others, np.sqrt(left)), unit)
    evidence[:, labels, np.arange(len(labels))] = _log_density(values, own)

    evidence -= evidence.max(1, keepdims=True)
    silent = np.isnan(values) | (whole.deviations < _TINY)
    np.copyto(evidence, 0, where=silent[:, None])
    np.maximum(evidence, -_WORST_HELD_OUT, out=evidence)


def _usable(present: Floats, measured: Bells, whole: Bells) -> Bells:
    """A class with no value takes its column's bell. One with no spread takes what a further
    row, at the column's usual distance, would give it."""
    deviations = np.where(
        measured.deviations > 0,
        np.maximum(measured.deviations, _FLOOR * whole.deviations),
        whole.deviations / np.sqrt(np.maximum(present, 0) + 1),
    )
    return Bells(np.where(present > 0, measured.means, whole.means), np.maximum(deviations, _TINY))


def _log_density(values: Floats, bells: Bells) -> Floats:
    return -0.5 * ((values - bells.means) / bells.deviations) ** 2 - np.log(bells.deviations)
