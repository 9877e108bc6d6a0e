"""Regression: from each query's ranked neighbours to the weighted mean of their values."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import kernel
from models.core.contract import Predictions
from models.core.data.encoding import Rows
from models.knn.estimator import NeighbourEstimator, relative_inverse, row_weight
from models.knn.index.candidates import CandidateLists
from models.knn.search import NeighbourSearch
from models.knn.space.feature_space import FeatureSpace


class _GroupValues(NamedTuple):
    """Each is (training rows,). A group of duplicates has its statistics at its first row."""

    values: Floats
    firsts: Codes
    counts: Codes
    means: Floats
    variances: Floats


class WeightedMeans(NeighbourEstimator):
    """Estimates (value, spread): the neighbours' weighted mean and standard deviation."""

    width = 2

    def __init__(self, space: FeatureSpace, points: Rows, values: Floats, k: int) -> None:
        # Equal rows are one group whatever their values, so that masses of ties cost one entry.
        self.search = NeighbourSearch(space, points, np.zeros(len(values), np.int32), k, True)
        counts, firsts, _ = self.search.duplicates
        sizes = np.maximum(counts, 1)
        means = np.bincount(firsts, values, len(values)) / sizes
        variances = np.bincount(firsts, (values - means[firsts]) ** 2, len(values)) / sizes
        self._groups = _GroupValues(values, firsts, counts, means, variances)

    def combine(
        self,
        lists: CandidateLists,
        positions: Indices,
        rules: Indices,
        found: Predictions,
        left_out: Indices,
        shares: Floats,
    ) -> None:
        squared = self.search.squared
        _average(self._groups, squared, lists, rules, positions, left_out, shares, found.scores)


@kernel
def _average(
    groups: _GroupValues,
    squared: bool,
    lists: CandidateLists,
    rules: Indices,
    positions: Indices,
    left_out: Indices,
    shares: Floats,
    estimates: Floats,
) -> None:
    """Sums are taken about the nearest group's mean, so that the variance keeps its digits."""
    sums = np.empty((len(rules), 3))
    for query, position in enumerate(positions):
        rows, distances = lists.rows[query], lists.distances[query]
        own = left_out[position] if len(left_out) else -1
        sums[:] = 0
        start, counted, closest, origin = 0, 0, 0.0, 0.0
        while start < lists.counts[query] and counted < rules[-1, 0]:
            end = start + 1
            while end < lists.counts[query] and distances[end] == distances[start]:
                end += 1
            if end > start + 1:
                rows[start:end].sort()  # Ties come in any order, which would change the rounding.
            if not counted:
                closest, origin = distances[start], groups.means[rows[start]]
            size, total, squares = 0, 0.0, 0.0
            for row in rows[start:end]:
                count, offset = groups.counts[row], groups.means[row] - origin
                size, total = size + count, total + count * offset
                squares += count * (offset**2 + groups.variances[row])
                if own >= 0 and row == groups.firsts[own]:
                    offset = groups.values[own] - origin
                    size, total, squares = size - 1, total - offset, squares - offset**2
            inverse = relative_inverse(distances[start], closest, squared)
            for rule in range(len(rules) if size else 0):
                weight = row_weight(rules[rule], counted, size, inverse)
                sums[rule, 0] += weight * size
                sums[rule, 1] += weight * total
                sums[rule, 2] += weight * squares
            for entry in range(start, end if len(shares) else start):
                shares[query, entry] = row_weight(rules[0], counted, size, inverse)
            start, counted = end, counted + size
        for entry in range(start if len(shares) else 0):
            shares[query, entry] /= sums[0, 0]
        for rule in range(len(rules)):
            offset, mean_square = sums[rule, 1] / sums[rule, 0], sums[rule, 2] / sums[rule, 0]
            estimates[position * len(rules) + rule, 0] = origin + offset
            estimates[position * len(rules) + rule, 1] = np.sqrt(max(mean_square - offset**2, 0))
