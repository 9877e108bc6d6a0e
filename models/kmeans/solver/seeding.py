"""Initial centres: k-means++, or distinct rows at random."""

import numpy as np
from numpy.random import Generator

from models.core.arrays import Floats, Indices
from models.kmeans.points import Centres, Points, all_sq_distances
from models.kmeans.sampling import PointSample, distinct_rows

_SEEDING_ROWS = 2000
_SEEDING_ROWS_PER_CENTRE = 10


def draw_by_weight(weights: Floats, count: int, random: Generator) -> Indices:
    ends = np.cumsum(weights)
    return np.asarray(np.searchsorted(ends, random.random(count) * ends[-1]))


def random_centres(points: Points, k: int, random: Generator) -> Centres:
    return points.as_centres(distinct_rows(points, k, random.permutation(points.size)))


def kmeans_plus_plus(points: Points, k: int, random: Generator) -> Centres:
    """Greedy k-means++: of a few rows drawn by squared distance, take the one of least inertia."""
    sample = PointSample.draw(points, max(_SEEDING_ROWS, _SEEDING_ROWS_PER_CENTRE * k), k, random)
    points = sample.points
    chosen = [random.integers(points.size)]
    sq_dists = all_sq_distances(points, points.as_centres(np.array(chosen)))[:, 0]
    for _ in range(1, k):
        drawn = draw_by_weight(sq_dists, 2 + int(np.log(k)), random)
        outcomes = np.minimum(all_sq_distances(points, points.as_centres(drawn)), sq_dists[:, None])
        best = np.einsum("ij->j", outcomes).argmin()
        chosen.append(drawn[best])
        sq_dists = outcomes[:, best]
    return sample.widened(points.as_centres(np.array(chosen)))
