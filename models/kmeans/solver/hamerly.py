"""The assignment step with Hamerly's bounds, which skip rows that cannot have changed cluster.

His two bounds are kept as one *margin*: a row's distance to its second nearest centre, less that
to its nearest. A row is checked again only when the centres have drifted by that much.
"""

from functools import partial

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import kernel
from models.core.compute.threads import map_chunks
from models.core.data.sparse import Sparse
from models.kmeans.points import Centres, Points, nearest_two, row_sq_distances
from models.kmeans.solver.cluster_sums import Moves
from models.kmeans.solver.float32 import assign_float32, median_origin

_MIN_BATCH_ROWS = 24


@kernel
def _reassign(
    dense: Floats,
    sparse: Sparse,
    centres: Centres,
    origin: Floats,
    total_drift: Floats,
    labels: Codes,
    recheck_at: Floats,
    start: int,
    end: int,
) -> Moves:
    """Reassigns the rows in `start:end` whose cluster's `total_drift` has reached `recheck_at`."""
    # Unsigned indices skip Numba's check for negative ones.
    rows = np.empty(end - start, np.int64)
    count = 0
    for row in range(np.uint64(start), np.uint64(end)):
        rows[np.uint64(count)] = row
        count += recheck_at[row] <= total_drift[np.uint32(max(labels[row], 0))]
    nearest, margins = np.empty(count, np.int32), np.zeros(count)
    if count >= _MIN_BATCH_ROWS and not len(centres.sparse):
        assign_float32(dense, rows[:count], centres.dense, origin, nearest, margins)
    sq_dists = np.empty(len(total_drift))
    sparse_rounding = 1e-5 if len(centres.sparse) else 0.0
    for position in range(count):
        if not margins[position] > 0:
            row_sq_distances(dense, sparse, rows[position], centres, sq_dists)
            nearest[position], least, second = nearest_two(sq_dists)
            margins[position] = np.sqrt(second) * (1 - 1e-9) - np.sqrt(least) - sparse_rounding
    moved = 0
    for position in range(count):
        place, centre = np.uint64(rows[position]), nearest[position]
        recheck_at[place] = margins[position] + total_drift[np.uint32(centre)] * (1 - 1e-12)
        if labels[place] != centre:
            rows[moved], nearest[moved], labels[place] = place, labels[place], centre
            moved += 1
    return rows[:moved].copy(), nearest[:moved].copy()


@kernel
def _add_drift(drift: Floats, total_drift: Floats) -> None:
    """A margin shrinks at most by its own centre's drift, plus the largest of the others'."""
    fastest, most, next_most = 0, 0.0, 0.0
    for centre in range(len(drift)):
        fastest = centre if drift[centre] > most else fastest
        most, next_most = max(most, drift[centre]), max(next_most, min(most, drift[centre]))
    for centre in range(len(drift)):
        total_drift[centre] += drift[centre] + (next_most if centre == fastest else most)


class HamerlyBounds:
    def __init__(self, points: Points, centres: Centres, origin: Floats | None = None) -> None:
        self._points = points
        self._origin = median_origin(centres.dense) if origin is None else origin
        self._chunk_rows = points.chunk_rows(centres.size // 8 + 1)  # Most rows are skipped.
        self._total_drift = np.zeros(centres.size)
        self.recheck_at = np.zeros(points.size)
        """After the first `assign`, this is each row's margin."""
        self.labels = np.full(points.size, -1, np.int32)

    def assign(self, centres: Centres, drift: Floats) -> list[Moves]:
        """Updates `labels`, given how far each centre has moved since the last call."""
        _add_drift(drift, self._total_drift)
        points = self._points
        state = self._origin, self._total_drift, self.labels, self.recheck_at
        work = partial(_reassign, points.dense, points.sparse, centres, *state)
        return map_chunks(work, points.size, self._chunk_rows)


def nearest_centres(
    points: Points, centres: Centres, origin: Floats | None = None
) -> tuple[Codes, Floats]:
    """Each row's cluster, and its margin: a tight lower bound on how much farther the next is.

    `origin` is the centres' `median_origin`, for a caller that has it already.
    """
    bounds = HamerlyBounds(points, centres, origin)
    bounds.assign(centres, np.zeros(centres.size))
    return bounds.labels, bounds.recheck_at
