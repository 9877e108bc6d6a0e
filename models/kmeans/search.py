"""Escapes Lloyd's local optima by breathing (after Fritzke): add centres, then remove as many."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from models.core.arrays import Indices
from models.kmeans.bounds import nearest_centres
from models.kmeans.hartigan import polished
from models.kmeans.lloyd import Clustering, lloyd
from models.kmeans.points import Centres, Points, all_squares, own_squares
from models.kmeans.sampling import Sample, distinct_rows
from models.kmeans.seeding import draw_by_weight, random_centres, spread_centres

_SAMPLE_ROWS = 20_000
_SAMPLE_ROWS_PER_CENTRE = 250
_SAMPLE_MISLEADS = 1.03
_MAX_BREATHS = 30
_MAX_TRIAL_ITERATIONS = 50
# Both are shares of the inertia of one average cluster.
_NEGLIGIBLE_STEP = 0.002
_WORTHWHILE_BREATH = 0.02


@dataclass(frozen=True)
class Search:
    points: Points
    init: str
    max_iterations: int
    random: Generator

    def seeds(self, k: int) -> Centres:
        seed = random_centres if self.init == "random" else spread_centres
        return seed(self.points, k, self.random)

    def improve(self, start: Centres) -> Centres:
        """Breathes on a sample, so that the cost does not grow with the table."""
        points, k = self.points, start.size
        sample = Sample.draw(points, max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CENTRE * k), k, self.random)
        best = replace(self, points=sample.points).breathe(sample.restricted_to(start), depth=5)
        centres = sample.widened(best.centres)
        if sample.points.size < points.size:
            squares = own_squares(points, centres, nearest_centres(points, centres)[0])
            # A worse fit to the whole means that the sample missed something, such as far rows.
            if squares.mean() > _SAMPLE_MISLEADS * best.squares.mean():
                return self.breathe(centres, depth=2).centres
        return centres

    def breathe(self, start: Centres, depth: int) -> Clustering:
        """Each breath that fails is followed by one of a centre fewer, from `depth` down."""
        k = start.size
        first = lloyd(self.points, start, 1, negligible=np.inf)
        best = self._polish(self._settle(first.centres, first))
        depth = min(depth, k - 1, len(distinct_rows(self.points, k + depth)) - k)
        for _ in range(_MAX_BREATHS):
            if depth <= 0:
                break
            grown = best.centres.joined(self.points.as_centres(self._needy_rows(best, depth)))
            trial = self._settle(self._most_useful(self._settle(grown, best), k), best)
            trial = self._polish(trial)
            saved = best.inertia - trial.inertia
            if saved <= _WORTHWHILE_BREATH * best.inertia / k:
                depth -= 1
            if saved > 1e-9 * best.inertia:
                best = trial
        return best

    def _settle(self, start: Centres, known: Clustering) -> Clustering:
        iterations = min(self.max_iterations, _MAX_TRIAL_ITERATIONS)
        negligible = _NEGLIGIBLE_STEP * known.inertia / start.size
        return lloyd(self.points, start, iterations, negligible=negligible)

    def _polish(self, clustering: Clustering) -> Clustering:
        centres = polished(self.points, clustering)
        return clustering if centres is None else self._settle(centres, clustering)

    def _needy_rows(self, clustering: Clustering, count: int) -> Indices:
        """A row from each of the clusters with the most inertia, drawn by squared distance."""
        errors = np.bincount(clustering.labels, clustering.squares)
        rows = []
        for cluster in np.argsort(-errors, kind="stable")[:count]:
            members = np.flatnonzero(clustering.labels == cluster)
            rows.append(members[draw_by_weight(clustering.squares[members], 1, self.random)[0]])
        return np.array(rows)

    def _most_useful(self, clustering: Clustering, k: int) -> Centres:
        """Drops the centres whose rows would lose least by going to their next nearest."""
        centres = clustering.centres
        labels, leads = nearest_centres(self.points, centres)
        losses = np.bincount(labels, leads * (leads + 2 * np.sqrt(clustering.squares)))
        kept = np.ones(centres.size, bool)
        for _ in range(centres.size - k):
            dropped = int(np.where(kept, losses, np.inf).argmin())
            kept[dropped] = False
            # Two centres that share a cluster both look useless, but only one of them may go.
            members = self.points.take(np.flatnonzero(labels == dropped)[:100])
            heir = np.where(kept, all_squares(members, centres).sum(0), np.inf).argmin()
            losses[heir] = np.finfo(float).max
        return centres.take(np.flatnonzero(kept))
