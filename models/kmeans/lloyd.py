"""Lloyd's iteration: rows go to their nearest centre, and centres to the mean of their rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.kernel import kernel
from models.core.problems import invalid_parameter
from models.core.sparse import Sparse
from models.kmeans import wide_bounds
from models.kmeans.bounds import Bounds, Moves
from models.kmeans.points import Centres, Points, own_squares


class Totals(NamedTuple):
    """Each cluster's rows added up, laid out as `Centres` are; and how many they are."""

    dense: Floats
    sparse: Floats
    sizes: Indices


class Clustering(NamedTuple):
    """Every row is in the cluster of its nearest centre, and no cluster is empty."""

    centres: Centres
    labels: Codes
    totals: Totals
    squares: Floats
    inertia: float
    iterations: int
    converged: bool


@kernel
def _transfer(
    dense: Floats, sparse: Sparse, rows: Indices, sources: Codes, labels: Codes, totals: Totals
) -> None:
    for move in range(len(rows)):
        row = rows[move]
        for cluster, sign in ((sources[move], -1), (labels[row], 1)):
            if cluster < 0:
                continue
            totals.sizes[cluster] += sign
            for column in range(dense.shape[1]):
                totals.dense[cluster, column] += sign * dense[row, column]
            for entry in range(sparse.starts[row], sparse.starts[row + 1]):
                totals.sparse[sparse.columns[entry], cluster] += sign * sparse.values[entry]


@kernel
def _move_centres(
    totals: Totals, block_starts: Indices, first_text: int, centres: Centres, drift: Floats
) -> float:
    """Moves `centres` in place, notes how far in `drift`, and returns the inertia that it saves.

    A text's centre is scaled to unit length, which makes the nearest one that of highest cosine.
    """
    count = len(drift)
    for centre in range(count):
        square = 0.0
        for column in range(centres.dense.shape[1]):
            mean = totals.dense[centre, column] / totals.sizes[centre]
            square += (mean - centres.dense[centre, column]) ** 2
            centres.dense[centre, column] = mean
        drift[centre], centres.apart[centre] = square, len(block_starts) - 1
    divisors = np.empty(count)
    for block in range(len(block_starts) - 1):
        columns = range(block_starts[block], block_starts[block + 1])
        for centre in range(count):
            divisors[centre] = 0.0 if block >= first_text else totals.sizes[centre] ** 2
        if block >= first_text:
            for column in columns:
                for centre in range(count):
                    divisors[centre] += totals.sparse[column, centre] ** 2
        for centre in range(count):
            divisors[centre] = 1 / np.sqrt(divisors[centre])
        for column in columns:
            for centre in range(count):
                mean = totals.sparse[column, centre] * divisors[centre]
                drift[centre] += (mean - centres.sparse[column, centre]) ** 2
                centres.apart[centre] += mean * mean
                centres.sparse[column, centre] = mean
    saved = 0.0
    for centre in range(count):
        saved += totals.sizes[centre] * drift[centre]
        drift[centre] = np.sqrt(drift[centre])
    return saved


class _Descent:
    """One run's changing state. Totals are adjusted for the rows that move, in row order."""

    def __init__(self, points: Points, centres: Centres) -> None:
        self.points = points
        self._start(centres)
        self._fill_empty_clusters()

    def step(self) -> tuple[int, float]:
        """One iteration: how many rows moved, and the inertia that moving the centres saved."""
        points = self.points
        saved = _move_centres(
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
            self._record(Moves(rows, np.full(len(rows), -1, np.int32)))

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
        _transfer(self.points.dense, self.points.sparse, *moves, self.bounds.labels, self.totals)
        return len(moves.rows)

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
