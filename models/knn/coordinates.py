"""Rows as float32 coordinates, whose distances are within a known margin of the exact ones.

A category is an axis on which codes lie far apart and differences are capped at the cost of a
mismatch. For cosine, rows are put on the unit sphere, where the straight distance ranks alike.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.knn.distance import COSINE, MANHATTAN, NO_LENGTH, Ruler, offset
from models.knn.shortlists import Precision

_CHUNK_CELLS = 1 << 17
_ORIGIN_SAMPLE = 64

# Between these two, float32 squares neither vanish nor overflow.
_LEAST_SLACK = 1e-15
_LONGEST = 1e15


class Axes(NamedTuple):
    """The columns that have any weight."""

    numbers: Indices
    categories: Indices
    origin: Floats
    caps: Floats32
    """One for each axis: the numbers, then the categories or cosine's axis for rows of length 0."""
    precision: Precision


def axes_for(ruler: Ruler, points: Rows) -> Axes:
    numbers, categories = np.flatnonzero(ruler.factors), np.flatnonzero(ruler.mismatches)
    squared = ruler.metric != MANHATTAN
    if ruler.metric == COSINE:
        origin, caps = ruler.centres, np.array([np.inf])
    else:
        # Rounding grows with the distance from the origin, and outliers do not move a median.
        sample = np.sort(points.numbers[:: 1 + points.size // _ORIGIN_SAMPLE], axis=0)
        middle = sample[len(sample) // 2]
        origin = np.where(np.isnan(middle), ruler.fills, middle)
        caps = ruler.mismatches[categories] ** (0.5 if squared else 1)
    all_caps = np.concatenate((np.full(len(numbers), np.inf), caps)).astype(np.float32)
    rounding = (len(all_caps) + 8) * float(np.finfo(np.float32).eps)
    return Axes(numbers, categories, origin, all_caps, Precision(rounding, squared))


@inlined_kernel
def locate(ruler: Ruler, axes: Axes, numbers: Floats, categories: Codes, place: Floats32) -> float:
    """Write one row's coordinates. Returns its slack: infinite if float32 cannot hold the row.

    A row at distance d lies within d of this one's length, so its own rounding is covered by
    this slack and a relative error.
    """
    count, length, stretch = len(axes.numbers), 0.0, 1.0
    if ruler.metric == COSINE:
        for column in axes.numbers:
            length += offset(ruler, numbers[column], axes.origin[column], column) ** 2
        place[count] = length < NO_LENGTH
        stretch = 0.0 if length < NO_LENGTH else 1 / np.sqrt(length)
    length = 1.0 if ruler.metric == COSINE else 0.0
    for axis, column in enumerate(axes.numbers):
        value = offset(ruler, numbers[column], axes.origin[column], column) * stretch
        place[axis] = max(-_LONGEST, min(value, _LONGEST))
        length += value * value if axes.precision.squared else abs(value)
    for axis, column in enumerate(axes.categories):
        place[count + axis] = 2 * categories[column]
    length = np.sqrt(length) if axes.precision.squared else length
    return length * axes.precision.rounding + _LEAST_SLACK if length < _LONGEST else np.inf


@borrowing_kernel
def _locate_all(
    ruler: Ruler, axes: Axes, rows: Rows, chosen: Codes, places: Floats32, slacks: Floats
) -> None:
    for position, row in enumerate(chosen):
        numbers, categories = rows.numbers[row], rows.categories[row]
        slacks[position] = locate(ruler, axes, numbers, categories, places[position])


def places_of(ruler: Ruler, axes: Axes, rows: Rows, chosen: Codes) -> tuple[Floats32, Floats]:
    """The coordinates and slacks of the chosen rows."""
    places, slacks = np.empty((len(chosen), len(axes.caps)), np.float32), np.empty(len(chosen))

    def fill(start: int, end: int) -> None:
        _locate_all(ruler, axes, rows, chosen[start:end], places[start:end], slacks[start:end])

    map_chunks(fill, len(chosen), 1 + _CHUNK_CELLS // len(axes.caps))
    return places, slacks
