"""The assignment step with Elkan's bounds, one for each row and centre, for many columns."""

from functools import partial
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Floats32
from models.core.compute.kernel import inlined_kernel, kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.sparse import Sparse
from models.kmeans.points import Centres, Points, nearest_two, row_sq_distances
from models.kmeans.solver.cluster_sums import Moves
from models.kmeans.solver.float32 import CEILING32, EPSILON32, centres_as_float32, median_origin

MIN_WIDTH = 96


def suits_elkan(points: Points, centres: Centres) -> bool:
    """Whether these bounds save time, and take no more memory than the rows do."""
    width = points.dense.shape[1]
    return not points.block_count and width >= MIN_WIDTH and centres.size <= width


class _ElkanState(NamedTuple):
    """Bounds are stored relative to `total_drift`, so that skipping a row needs no write."""

    origin: Floats
    rows: Floats32
    total_drift: Floats32
    """How far each centre has moved in all, rounded up."""
    labels: Codes
    upper: Floats
    """A bound on the distance to the row's own centre, less that centre's total drift."""
    lower: Floats32
    """A bound on the distance to each other centre, plus that centre's total drift."""


@inlined_kernel
def _count_candidates(lower: Floats32, row: int, total_drift: Floats32, distance: float) -> int:
    """How many centres may be within that distance of the row."""
    count, radius = 0, np.float32(distance)
    for centre in range(len(total_drift)):
        count += not lower[row, centre] - total_drift[centre] > radius
    return count


@reordering_kernel
def _distance32(rows: Floats32, row: int, centres: Floats32, centre: int) -> float:
    square = np.float32(0)
    for column in range(rows.shape[1]):
        square += (rows[row, column] - centres[centre, column]) ** 2
    return float(np.sqrt(square))


@kernel
def _reassign(
    dense: Floats,
    sparse: Sparse,
    centres: Centres,
    centres32: Floats32,
    errors: Floats,
    state: _ElkanState,
    start: int,
    end: int,
) -> Moves:
    """Reassigns rows `start:end` in float32, or in float64 where rounding could matter."""
    origin, rows32, total_drift, labels, upper, lower = state
    count, rounding = len(total_drift), (len(origin) + 10) * EPSILON32
    rows, sources = np.empty(end - start, np.int64), np.empty(end - start, np.int32)
    sq_dists, moved = np.empty(count), 0
    for row in range(start, end):
        own = labels[row]
        if own < 0:
            own = 0
            for column in range(len(origin)):
                rows32[row, column] = dense[row, column] - origin[column]
        elif not _count_candidates(lower, row, total_drift, upper[row] + total_drift[own]):
            continue
        nearest, least = own, np.inf
        for turn in range(-1, count):  # The row's own centre first, as it is likely the nearest.
            centre = own if turn < 0 else turn
            if turn == own or (turn >= 0 and lower[row, centre] - total_drift[centre] > least):
                continue
            distance = _distance32(rows32, row, centres32, centre)
            high = distance * (1 + rounding) + errors[centre]
            low = min(distance, np.sqrt(CEILING32)) * (1 - rounding) - errors[centre]
            lower[row, centre] = low + total_drift[centre] * (1 - 2 * EPSILON32)
            if high < least:
                nearest, least = centre, high
        if _count_candidates(lower, row, total_drift, least) > 1:
            row_sq_distances(dense, sparse, row, centres, sq_dists)
            nearest, least = nearest_two(sq_dists)[0], np.inf
        else:
            lower[row, nearest] = np.inf
        upper[row] = least - total_drift[nearest] * (1 - 2 * EPSILON32)
        rows[moved], sources[moved] = row, labels[row]
        moved += labels[row] != nearest
        labels[row] = nearest
    return rows[:moved], sources[:moved]


class ElkanBounds:
    def __init__(self, points: Points, centres: Centres) -> None:
        self._points = points
        self.labels = np.full(points.size, -1, np.int32)
        self._state = _ElkanState(
            origin=median_origin(centres.dense),
            rows=np.empty(points.dense.shape, np.float32),
            total_drift=np.zeros(centres.size, np.float32),
            labels=self.labels,
            upper=np.zeros(points.size),
            lower=np.zeros((points.size, centres.size), np.float32),
        )

    def assign(self, centres: Centres, drift: Floats) -> list[Moves]:
        """Updates `labels`, given how far each centre has moved since the last call."""
        points, state = self._points, self._state
        with np.errstate(over="ignore"):
            total = (state.total_drift + drift).astype(np.float32)
            np.nextafter(total, np.inf, out=state.total_drift)
        centres32, errors = centres_as_float32(centres.dense, state.origin)
        work = partial(_reassign, points.dense, points.sparse, centres, centres32, errors, state)
        return map_chunks(work, points.size, points.chunk_rows(centres.size // 8 + 1))
