"""Rows as float32 coordinates, whose distances are within a known margin of the exact ones.

A category is an axis on which codes lie far apart and differences are capped at the cost of a
mismatch. For cosine, rows are put on the unit sphere, where Euclidean distance ranks alike.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.knn.index.candidates import Tolerance
from models.knn.space.distance import COSINE, MANHATTAN, ZERO_NORM, DistanceMetric, scaled_offset

_CHUNK_CELLS = 1 << 17
_ORIGIN_SAMPLE = 64

# Between these two, float32 squares neither vanish nor overflow.
_MIN_ATOL = 1e-15
_MAX_NORM = 1e15
_MAX_COORDINATE = 2 * _MAX_NORM
"""Clipped to this and rounded, a coordinate still takes its row past `_MAX_NORM`."""


class IndexAxes(NamedTuple):
    """How rows map to coordinates: one axis for each column whose weight is not 0."""

    metric: DistanceMetric
    numbers: Indices
    categories: Indices
    origin: Floats
    caps: Floats32
    """The most each axis can differ by. Numbers, then categories or cosine's zero-row flag."""
    tolerance: Tolerance


def axes_for(metric: DistanceMetric, points: Rows) -> IndexAxes:
    numbers, categories = np.flatnonzero(metric.factors), np.flatnonzero(metric.category_weights)
    squared = metric.kind != MANHATTAN
    if metric.kind == COSINE:
        origin, caps = metric.centres, np.array([np.inf])
    else:
        # Rounding grows with the distance from the origin, and outliers do not move a median.
        sample = np.sort(points.numbers[:: 1 + points.size // _ORIGIN_SAMPLE], axis=0)
        median = sample[len(sample) // 2]
        origin = np.where(np.isnan(median), metric.means, median)
        caps = metric.category_weights[categories] ** (0.5 if squared else 1)
    all_caps = np.concatenate((np.full(len(numbers), np.inf), caps)).astype(np.float32)
    rtol = (len(all_caps) + 8) * float(np.finfo(np.float32).eps)
    return IndexAxes(metric, numbers, categories, origin, all_caps, Tolerance(rtol, squared))


@reordering_kernel
def _norm(coords: Floats32, count: int, squared: bool) -> float:
    """Of the first `count` coordinates: Euclidean if `squared`, else the sum of their sizes."""
    total = 0.0
    for axis in range(count):
        size = np.float64(abs(coords[axis]))
        total += size * size if squared else size
    return float(np.sqrt(total)) if squared else total


@inlined_kernel
def _coordinate(axes: IndexAxes, numbers: Floats, column: int, factor: float) -> float:
    value = scaled_offset(axes.metric, numbers[column], axes.origin[column], column) * factor
    return max(-_MAX_COORDINATE, min(value, _MAX_COORDINATE))


@inlined_kernel
def write_coordinates(
    axes: IndexAxes, numbers: Floats, categories: Codes, coords: Floats32
) -> float:
    """Writes one row's coordinates. Returns their absolute error, infinite if float32 overflows.

    Any row at distance d has a norm within d of this one's, so this error and a relative one
    cover that row's rounding too.
    """
    metric, count, norm, factor = axes.metric, len(axes.numbers), 0.0, 1.0
    if metric.kind == COSINE:
        for column in axes.numbers:
            norm += scaled_offset(metric, numbers[column], axes.origin[column], column) ** 2
        coords[count] = norm < ZERO_NORM
        factor = 0.0 if norm < ZERO_NORM else 1 / np.sqrt(norm)
    if count == len(numbers):  # Every column is an axis, and a loop over them in order vectorises.
        for column in range(count):
            coords[column] = _coordinate(axes, numbers, column, factor)
    else:
        for axis, column in enumerate(axes.numbers):
            coords[axis] = _coordinate(axes, numbers, column, factor)
    for axis, column in enumerate(axes.categories):
        coords[count + axis] = 2 * categories[column]
    norm = 2**0.5 if metric.kind == COSINE else _norm(coords, count, axes.tolerance.squared)
    return norm * axes.tolerance.rtol + _MIN_ATOL if norm < _MAX_NORM else np.inf


@borrowing_kernel
def _write_all(axes: IndexAxes, rows: Rows, chosen: Codes, coords: Floats32, atols: Floats) -> None:
    for position, row in enumerate(chosen):
        numbers, categories = rows.numbers[row], rows.categories[row]
        atols[position] = write_coordinates(axes, numbers, categories, coords[position])


def coordinates_of(axes: IndexAxes, rows: Rows, chosen: Codes) -> tuple[Floats32, Floats]:
    """The chosen rows' coordinates (chosen, axes) and absolute errors (chosen,)."""
    coords, atols = np.empty((len(chosen), len(axes.caps)), np.float32), np.empty(len(chosen))

    def fill(start: int, end: int) -> None:
        _write_all(axes, rows, chosen[start:end], coords[start:end], atols[start:end])

    map_chunks(fill, len(chosen), 1 + _CHUNK_CELLS // len(axes.caps))
    return coords, atols
