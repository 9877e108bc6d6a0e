"""Bounds for rows of many numbers, where a distance is dear: one for each centre (after Elkan)."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Floats32
from models.core.compute.kernel import inlined_kernel, kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.sparse import Sparse
from models.kmeans.bounds import (
    LINE,
    SINGLE_CEILING,
    SINGLE_ROUNDING,
    Moves,
    aligned,
    centred_singles,
    middle,
)
from models.kmeans.points import Centres, Points, nearest_two, row_squares

MIN_WIDTH = 96


def suits(points: Points, centres: Centres) -> bool:
    """Whether the bounds pay, and take no more memory than the rows do."""
    width = points.dense.shape[1]
    return not points.block_count and width >= MIN_WIDTH and centres.size <= width


class _State(NamedTuple):
    """Bounds are stored with `travel` folded in, so a row that is skipped costs no write."""

    origin: Floats
    rows: Floats32
    travel: Floats32
    """How far each centre has gone in all, rounded up."""
    labels: Codes
    upper: Floats
    """On the distance to the row's own centre, less that centre's travel."""
    lower: Floats32
    """On the distance to each other centre, plus that centre's travel."""


@inlined_kernel
def _rivals(lower: Floats32, row: int, travel: Floats32, distance: float) -> int:
    """How many centres may be within that distance of the row."""
    count, reach = 0, np.float32(distance)
    for centre in range(len(travel)):
        count += not lower[row, centre] - travel[centre] > reach
    return count


@reordering_kernel
def _single_distance(rows: Floats32, row: int, centres: Floats32, centre: int) -> float:
    square = np.float32(0)
    for column in range(rows.shape[1]):
        square += (rows[row, column] - centres[centre, column]) ** 2
    return float(np.sqrt(square))


@kernel
def _reassign(
    dense: Floats,
    sparse: Sparse,
    start: int,
    end: int,
    centres: Centres,
    single_centres: Floats32,
    errors: Floats,
    state: _State,
) -> Moves:
    origin, single_rows, travel, labels, upper, lower = state
    count, rounding = len(travel), (len(origin) + 10) * SINGLE_ROUNDING
    rows, sources = np.empty(end - start, np.int64), np.empty(end - start, np.int32)
    squares, moved = np.empty(count), 0
    for row in range(start, end):
        own = labels[row]
        if own < 0:
            own = 0
            for column in range(len(origin)):
                single_rows[row, column] = dense[row, column] - origin[column]
        elif not _rivals(lower, row, travel, upper[row] + travel[own]):
            continue
        nearest, least = own, np.inf
        for turn in range(-1, count):
            centre = own if turn < 0 else turn
            if turn == own or (turn >= 0 and lower[row, centre] - travel[centre] > least):
                continue
            distance = _single_distance(single_rows, row, single_centres, centre)
            high = distance * (1 + rounding) + errors[centre]
            low = min(distance, np.sqrt(SINGLE_CEILING)) * (1 - rounding) - errors[centre]
            lower[row, centre] = low + travel[centre] * (1 - 2 * SINGLE_ROUNDING)
            if high < least:
                nearest, least = centre, high
        if _rivals(lower, row, travel, least) > 1:
            row_squares(dense, sparse, row, centres, squares)
            nearest, least = nearest_two(squares)[0], np.inf
        else:
            lower[row, nearest] = np.inf
        upper[row] = least - travel[nearest] * (1 - 2 * SINGLE_ROUNDING)
        rows[moved], sources[moved] = row, labels[row]
        moved += labels[row] != nearest
        labels[row] = nearest
    return rows[:moved], sources[:moved]


class WideBounds:
    def __init__(self, points: Points, centres: Centres) -> None:
        self._points = points
        self.labels = np.full(points.size, -1, np.int32)
        self._state = _State(
            origin=middle(centres),
            rows=aligned(np.empty(points.dense.size + LINE, np.float32)).reshape(
                points.dense.shape
            ),
            travel=np.zeros(centres.size, np.float32),
            labels=self.labels,
            upper=np.zeros(points.size),
            lower=np.zeros((points.size, centres.size), np.float32),
        )

    def assign(self, centres: Centres, drift: Floats) -> list[Moves]:
        """Updates `labels`, given how far each centre has moved since the last call."""
        points, state = self._points, self._state
        with np.errstate(over="ignore"):
            np.nextafter((state.travel + drift).astype(np.float32), np.inf, out=state.travel)
        singles, errors = centred_singles(centres.dense, state.origin)

        def reassign(start: int, end: int) -> Moves:
            return _reassign(
                points.dense, points.sparse, start, end, centres, singles, errors, state
            )

        return map_chunks(reassign, points.size, points.chunk_rows(centres.size // 8 + 1))
