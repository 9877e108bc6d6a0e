"""Lloyd's algorithm: rows go to their nearest centre, and centres to the mean of their rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.problems import invalid_parameter
from models.kmeans.points import Centres, Points, own_sq_distances
from models.kmeans.solver.cluster_sums import ClusterSums, Moves, move_centres, move_rows
from models.kmeans.solver.elkan import ElkanBounds, suits_elkan
from models.kmeans.solver.hamerly import HamerlyBounds


class KMeansSolution(NamedTuple):
    """Every row is in the cluster of its nearest centre, and no cluster is empty."""

    centres: Centres
    labels: Codes
    sums: ClusterSums
    sq_dists: Floats
    """From each row to its own centre."""
    inertia: float
    iterations: int
    converged: bool


class _LloydState:
    """One run's changing state. The sums are adjusted for the rows that move, in row order."""

    def __init__(self, points: Points, centres: Centres) -> None:
        self.points = points
        self._start(centres)
        self._fill_empty_clusters()

    def step(self) -> tuple[int, float]:
        """One iteration: how many rows moved, and the inertia that moving the centres saved."""
        points = self.points
        saved = move_centres(
            self.sums, points.block_starts, points.first_text, self.centres, self._drift
        )
        moved = self._assign()
        self._fill_empty_clusters()
        return moved, saved

    def recompute_sums(self) -> None:
        """Recomputes the sums, to clear the rounding error that moved rows left in them."""
        for total in self.sums:
            total.fill(0)
        for start in range(0, self.points.size, 65_536):
            rows = np.arange(start, min(start + 65_536, self.points.size))
            self._record((rows, np.full(len(rows), -1, np.int32)))

    def sq_dists(self) -> Floats:
        return own_sq_distances(self.points, self.centres, self.bounds.labels)

    def _start(self, centres: Centres) -> None:
        self.centres = Centres(*(part.copy() for part in centres))
        kind = ElkanBounds if suits_elkan(self.points, centres) else HamerlyBounds
        self.bounds = kind(self.points, centres)
        dense, sparse = np.zeros(centres.dense.shape), np.zeros(centres.sparse.shape)
        self.sums = ClusterSums(dense, sparse, np.zeros(centres.size, np.int64))
        self._drift = np.zeros(centres.size)
        self._assign()

    def _assign(self) -> int:
        return sum(map(self._record, self.bounds.assign(self.centres, self._drift)))

    def _record(self, moves: Moves) -> int:
        move_rows(self.points.dense, self.points.sparse, *moves, self.bounds.labels, self.sums)
        return len(moves[0])

    def _fill_empty_clusters(self) -> None:
        """An empty cluster's centre moves onto the row that is farthest from its own."""
        while np.count_nonzero(self.sums.sizes) < self.centres.size:
            sq_dists = self.sq_dists()
            empty = np.flatnonzero(self.sums.sizes == 0)
            farthest = np.argsort(-sq_dists, kind="stable")[: len(empty)]
            if sq_dists[farthest[0]] == 0:
                raise invalid_parameter(
                    "k", "The rows are too close together to make that many clusters; lower k."
                )
            order = np.arange(self.centres.size)
            order[empty] = self.centres.size + np.arange(len(empty))
            self._start(self.centres.joined(self.points.as_centres(farthest)).take(order))


def lloyd(
    points: Points,
    start: Centres,
    max_iterations: int,
    *,
    tolerance: float = 0.0,
    progress: Callable[[float], None] = lambda share: None,
) -> KMeansSolution:
    """Runs until no row moves, or until an iteration saves less inertia than `tolerance`."""
    state = _LloydState(points, start)
    iterations, converged = 0, False
    while iterations < max_iterations and not converged:
        moved, saved = state.step()
        iterations += 1
        if not moved and not tolerance:
            state.recompute_sums()
            moved, saved = state.step()
        converged = not moved or saved < tolerance
        progress(iterations / max_iterations)
    labels, sq_dists = state.bounds.labels, state.sq_dists()
    centres, inertia = state.centres, float(sq_dists.sum())
    return KMeansSolution(centres, labels, state.sums, sq_dists, inertia, iterations, converged)
