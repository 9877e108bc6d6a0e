"""Samples to search on, and first centres."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from models.core.arrays import Floats, Indices
from models.kmeans.points import Centres, Points, all_squares

_SEEDING_ROWS = 2000
_SEEDING_ROWS_PER_CENTRE = 10


def distinct_rows(points: Points, wanted: int, order: Iterable[int] | None = None) -> Indices:
    """The first `wanted` rows that differ from each other, or as many as there are."""
    starts, columns, values = points.sparse
    found: dict[bytes, int] = {}
    for row in range(points.size) if order is None else order:
        key = (points.dense[row] + 0.0).tobytes()  # Adding zero turns -0 into 0.
        if not points.is_dense:
            entries = slice(starts[row], starts[row + 1])
            key += columns[entries].tobytes() + values[entries].round(9).tobytes()
        found.setdefault(key, row)
        if len(found) == wanted:
            break
    return np.array(list(found.values()), np.int64)


def sample_rows(row_count: int, size: int, random: Generator) -> Indices:
    if row_count <= size:
        return np.arange(row_count)
    return np.sort(random.choice(row_count, size, replace=False))


def sample(points: Points, size: int, k: int, random: Generator) -> Points:
    """About `size` rows, with `k` distinct ones among them if there are that many."""
    if points.size <= size:
        return points
    rows = sample_rows(points.size, size, random)
    if len(distinct_rows(points, k, rows)) < k:
        rows = np.union1d(rows, distinct_rows(points, k))
    return points.take(rows)


def draw_by_weight(weights: Floats, count: int, random: Generator) -> Indices:
    ends = np.cumsum(weights)
    return np.minimum(np.searchsorted(ends, random.random(count) * ends[-1]), len(ends) - 1)


def random_centres(points: Points, k: int, random: Generator) -> Centres:
    return points.as_centres(distinct_rows(points, k, random.permutation(points.size)))


def spread_centres(points: Points, k: int, random: Generator) -> Centres:
    """Greedy k-means++: of a few rows drawn by squared distance, the one that helps most."""
    points = sample(points, max(_SEEDING_ROWS, _SEEDING_ROWS_PER_CENTRE * k), k, random)
    chosen = [random.integers(points.size)]
    squares = all_squares(points, points.as_centres(np.array(chosen)))[:, 0]
    for _ in range(1, k):
        drawn = draw_by_weight(squares, 2 + int(np.log(k)), random)
        outcomes = np.minimum(all_squares(points, points.as_centres(drawn)), squares[:, None])
        best = np.einsum("ij->j", outcomes).argmin()
        chosen.append(drawn[best])
        squares = outcomes[:, best]
    return points.as_centres(np.array(chosen))
