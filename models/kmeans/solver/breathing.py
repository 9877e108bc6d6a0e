"""Breathing k-means (Fritzke): escapes local optima by adding centres, then removing as many."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from models.core.arrays import Indices
from models.kmeans.points import Centres, Points, all_sq_distances, own_sq_distances
from models.kmeans.sampling import PointSample, distinct_rows
from models.kmeans.solver.hamerly import nearest_centres
from models.kmeans.solver.hartigan import hartigan
from models.kmeans.solver.lloyd import KMeansSolution, lloyd
from models.kmeans.solver.seeding import draw_by_weight, kmeans_plus_plus, random_centres

_SAMPLE_ROWS = 20_000
_SAMPLE_ROWS_PER_CENTRE = 250
_MAX_ERROR_RATIO = 1.03
_MAX_CYCLES = 30
_MAX_TRIAL_ITERATIONS = 50
# Both are shares of the inertia of one average cluster.
_TOLERANCE = 0.002
_MIN_CYCLE_GAIN = 0.02


@dataclass(frozen=True)
class BreathingSearch:
    points: Points
    init: str
    max_iterations: int
    random: Generator

    def seeds(self, k: int) -> Centres:
        seed = random_centres if self.init == "random" else kmeans_plus_plus
        return seed(self.points, k, self.random)

    def improve(self, start: Centres) -> Centres:
        """Better centres, by breathing on a sample so that the cost does not grow with the rows."""
        points, k = self.points, start.size
        size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CENTRE * k)
        sample = PointSample.draw(points, size, k, self.random)
        best = replace(self, points=sample.points).breathe(sample.narrowed(start), depth=5)
        centres = sample.widened(best.centres)
        if sample.points.size < points.size:
            sq_dists = own_sq_distances(points, centres, nearest_centres(points, centres)[0])
            # A worse fit to the whole means that the sample missed something, such as far rows.
            if sq_dists.mean() > _MAX_ERROR_RATIO * best.sq_dists.mean():
                return self.breathe(centres, depth=2).centres
        return centres

    def breathe(self, start: Centres, depth: int) -> KMeansSolution:
        """Adds and removes `depth` centres a cycle, and one fewer after each that gains little."""
        k = start.size
        first = lloyd(self.points, start, 1, tolerance=np.inf)
        best = self._run_hartigan(self._run_lloyd(first.centres, first))
        depth = min(depth, k - 1, len(distinct_rows(self.points, k + depth)) - k)
        for _ in range(_MAX_CYCLES):
            if depth <= 0:
                break
            grown = best.centres.joined(self.points.as_centres(self._new_centre_rows(best, depth)))
            trial = self._run_lloyd(self._most_useful(self._run_lloyd(grown, best), k), best)
            trial = self._run_hartigan(trial)
            saved = best.inertia - trial.inertia
            if saved <= _MIN_CYCLE_GAIN * best.inertia / k:
                depth -= 1
            if saved > 1e-9 * best.inertia:
                best = trial
        return best

    def _run_lloyd(self, start: Centres, reference: KMeansSolution) -> KMeansSolution:
        """A short run, with a tolerance in proportion to the inertia of `reference`."""
        iterations = min(self.max_iterations, _MAX_TRIAL_ITERATIONS)
        tolerance = _TOLERANCE * reference.inertia / start.size
        return lloyd(self.points, start, iterations, tolerance=tolerance)

    def _run_hartigan(self, clustering: KMeansSolution) -> KMeansSolution:
        centres = hartigan(self.points, clustering)
        return clustering if centres is None else self._run_lloyd(centres, clustering)

    def _new_centre_rows(self, clustering: KMeansSolution, count: int) -> Indices:
        """A row from each of the clusters with the most inertia, drawn by squared distance."""
        errors = np.bincount(clustering.labels, clustering.sq_dists)
        rows = []
        for cluster in np.argsort(-errors, kind="stable")[:count]:
            members = np.flatnonzero(clustering.labels == cluster)
            rows.append(members[draw_by_weight(clustering.sq_dists[members], 1, self.random)[0]])
        return np.array(rows)

    def _most_useful(self, clustering: KMeansSolution, k: int) -> Centres:
        """Drops the centres whose rows would lose least by going to their next nearest."""
        centres = clustering.centres
        labels, margins = nearest_centres(self.points, centres)
        utilities = np.bincount(labels, margins * (margins + 2 * np.sqrt(clustering.sq_dists)))
        kept = np.ones(centres.size, bool)
        for _ in range(centres.size - k):
            dropped = int(np.where(kept, utilities, np.inf).argmin())
            kept[dropped] = False
            # Two centres that share a cluster both look useless, but only one of them may go.
            members = self.points.take(np.flatnonzero(labels == dropped)[:100])
            neighbour = np.where(kept, all_sq_distances(members, centres).sum(0), np.inf).argmin()
            utilities[neighbour] = np.finfo(float).max
        return centres.take(np.flatnonzero(kept))
