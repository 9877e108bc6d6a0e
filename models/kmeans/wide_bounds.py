"""Bounds for rows of many numbers, where a distance is dear: one for each centre (after Elkan)."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Singles
from models.core.kernel import kernel, reordering_kernel
from models.core.sparse import Sparse
from models.core.threads import over_chunks
from models.kmeans.bounds import SINGLE_CEILING, SINGLE_ROUNDING, Moves, centred_singles, middle
from models.kmeans.points import Centres, Points, nearest_two, row_squares

MIN_WIDTH = 96


def suits(points: Points, centres: Centres) -> bool:
    """Whether the bounds pay, and take no more memory than the rows do."""
    width = points.dense.shape[1]
    return points.is_dense and width >= MIN_WIDTH and centres.size <= 2 * width


@reordering_kernel
def _single_distance(point: Singles, centres: Singles, centre: int) -> float:
    square = np.float32(0)
    for column in range(len(point)):
        square += (point[column] - centres[centre, column]) ** 2
    return float(np.sqrt(square))


@kernel
def _reassign(
    dense: Floats,
    sparse: Sparse,
    start: int,
    end: int,
    centres: Centres,
    origin: Floats,
    singles: Singles,
    errors: Floats,
    travel: Singles,
    labels: Codes,
    upper: Floats,
    lower: Singles,
) -> tuple[Indices, Codes]:
    """Bounds are kept with the `travel` of their day folded in, so that waiting costs no write."""
    count, width = centres.dense.shape
    rounding = (width + 10) * SINGLE_ROUNDING
    point, squares = np.empty(width, np.float32), np.empty(count)
    rows, sources = np.empty(end - start, np.int64), np.empty(end - start, np.int32)
    moved = 0
    for row in range(start, end):
        own = max(np.int64(labels[row]), 0)
        reach, rivals = np.float32(upper[row] + travel[own]), 0
        for centre in range(count):
            rivals += lower[row, centre] - travel[centre] <= reach
        if labels[row] >= 0 and not rivals:
            continue
        for column in range(width):
            point[column] = dense[row, column] - origin[column]
        nearest, least, in_doubt = own, np.inf, False
        for turn in range(-1, count):
            centre = own if turn < 0 else turn
            if turn == own or (turn >= 0 and lower[row, centre] - travel[centre] > least):
                continue
            distance = _single_distance(point, singles, centre)
            high = distance * (1 + rounding) + errors[centre]
            low = min(distance, np.sqrt(SINGLE_CEILING)) * (1 - rounding) - errors[centre]
            lower[row, centre] = low + travel[centre] * (1 - 2 * SINGLE_ROUNDING)
            if high < least:
                nearest, least = centre, high
        floor = lower[row, nearest]
        lower[row, nearest] = np.inf
        for centre in range(count):
            in_doubt |= not lower[row, centre] - travel[centre] > least
        if in_doubt:
            lower[row, nearest] = floor
            row_squares(dense, sparse, row, centres, np.int64(0), count, squares)
            nearest = nearest_two(squares)[0]
            lower[row, nearest], least = np.inf, np.inf
        upper[row] = least - travel[nearest] * (1 - 2 * SINGLE_ROUNDING)
        rows[moved], sources[moved] = row, labels[row]
        moved += labels[row] != nearest
        labels[row] = nearest
    return rows[:moved], sources[:moved]


class WideBounds:
    def __init__(self, points: Points, centres: Centres) -> None:
        self._points = points
        self._origin = middle(centres)
        self._travel = np.zeros(centres.size, np.float32)
        self._upper = np.zeros(points.size)
        self._lower = np.zeros((points.size, centres.size), np.float32)
        self.labels = np.full(points.size, -1, np.int32)

    def assign(self, centres: Centres, drift: Floats) -> list[Moves]:
        """Updates `labels`, given how far each centre has moved since the last call."""
        with np.errstate(over="ignore"):
            travel = (self._travel + drift).astype(np.float32)
            self._travel = np.nextafter(travel, np.float32(np.inf))
        points, rounded = self._points, centred_singles(centres.dense, self._origin)
        state = (self._origin, *rounded, self._travel, self.labels, self._upper, self._lower)
        return over_chunks(
            lambda start, end: Moves(
                *_reassign(points.dense, points.sparse, start, end, centres, *state)
            ),
            points.size,
            8 * points.chunk_rows(centres.size),
        )
