"""Lloyd's iteration: rows go to their nearest centre, and centres to the mean of their rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.problems import invalid_parameter
from models.kmeans import wide_bounds
from models.kmeans.bounds import Bounds, Moves
from models.kmeans.points import Centres, Points, own_squares
from models.kmeans.totals import Totals, move_centres, transfer


class Clustering(NamedTuple):
    """Every row is in the cluster of its nearest centre, and no cluster is empty."""

    centres: Centres
    labels: Codes
    totals: Totals
    squares: Floats
    inertia: float
    iterations: int
    converged: bool


class _Descent:
    """One run's changing state. Totals are adjusted for the rows that move, in row order."""

    def __init__(self, points: Points, centres: Centres) -> None:
        self.points = points
        self._start(centres)
        self._fill_empty_clusters()

    def step(self) -> tuple[int, float]:
        """One iteration: how many rows moved, and the inertia that moving the centres saved."""
        points = self.points
        saved = move_centres(
            self.totals, points.block_starts, points.first_text, self.centres, self._drift
        )
        moved = self._assign()
        self._fill_empty_clusters()
        return moved, saved

    def recount(self) -> None:
        """Adds the totals up afresh, which rids them of the rounding of rows that have left."""
        for total in self.totals:
            total.fill(0)
        for start in range(0, self.points.size, 65_536):
            rows = np.arange(start, min(start + 65_536, self.points.size))
            self._record((rows, np.full(len(rows), -1, np.int32)))

    def squares(self) -> Floats:
        return own_squares(self.points, self.centres, self.bounds.labels)

    def _start(self, centres: Centres) -> None:
        self.centres = Centres(*(part.copy() for part in centres))
        kind = wide_bounds.WideBounds if wide_bounds.suits(self.points, centres) else Bounds
        self.bounds = kind(self.points, centres)
        self.totals = Totals(
            np.zeros(centres.dense.shape),
            np.zeros(centres.sparse.shape),
            np.zeros(centres.size, np.int64),
        )
        self._drift = np.zeros(centres.size)
        self._assign()

    def _assign(self) -> int:
        return sum(map(self._record, self.bounds.assign(self.centres, self._drift)))

    def _record(self, moves: Moves) -> int:
        transfer(self.points.dense, self.points.sparse, *moves, self.bounds.labels, self.totals)
        return len(moves[0])

    def _fill_empty_clusters(self) -> None:
        """An empty cluster's centre moves onto the row that is farthest from its own."""
        while np.count_nonzero(self.totals.sizes) < self.centres.size:
            squares = self.squares()
            empty = np.flatnonzero(self.totals.sizes == 0)
            farthest = np.argsort(-squares, kind="stable")[: len(empty)]
            if squares[farthest[0]] == 0:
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
    negligible: float = 0.0,
    progress: Callable[[float], None] = lambda share: None,
) -> Clustering:
    """Runs until no row moves, or until an iteration saves less inertia than `negligible`."""
    descent = _Descent(points, start)
    iterations, converged = 0, False
    while iterations < max_iterations and not converged:
        moved, saved = descent.step()
        iterations += 1
        if not moved and not negligible:
            descent.recount()
            moved, saved = descent.step()
        converged = not moved or saved < negligible
        progress(iterations / max_iterations)
    squares = descent.squares()
    return Clustering(
        descent.centres,
        descent.bounds.labels,
        descent.totals,
        squares,
        float(squares.sum()),
        iterations,
        converged,
    )
