"""Classification: from each query's ranked neighbours to class probabilities and a label."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.contract import Predictions
from models.core.data.encoding import Rows
from models.knn.estimator import NeighbourEstimator, relative_inverse, row_weight
from models.knn.index.candidates import CandidateLists
from models.knn.search import NeighbourSearch
from models.knn.space.feature_space import FeatureSpace

# Shares such as thirds do not add up exactly.
_SAME_VOTE = 1 - 1e-12


class _Voters(NamedTuple):
    """The first three are (training rows,), as in `Duplicates`; the next two are (classes,)."""

    labels: Codes
    counts: Codes
    firsts: Codes
    class_weights: Floats
    class_sizes: Floats
    squared: bool


class ClassVotes(NeighbourEstimator):
    """Estimates each class's share of the neighbours' votes."""

    def __init__(
        self,
        space: FeatureSpace,
        points: Rows,
        labels: Codes,
        class_weights: Floats,
        k: int,
        indexed: bool = True,
    ) -> None:
        self.search = search = NeighbourSearch(space, points, labels, k, indexed)
        self.width, (counts, firsts, _) = len(class_weights), search.duplicates
        sizes = np.bincount(labels, minlength=self.width).astype(np.float64)
        self._voters = _Voters(labels, counts, firsts, class_weights, sizes, search.squared)

    def combine(
        self,
        lists: CandidateLists,
        positions: Indices,
        rules: Indices,
        found: Predictions,
        left_out: Indices,
        shares: Floats,
    ) -> None:
        scratch = np.zeros((2, self.width))
        _vote(self._voters, lists, rules, positions, left_out, shares, scratch, *found)


@inlined_kernel
def _winner(votes: Floats, nearest: Floats, sizes: Floats) -> int:
    """Normalises `votes` and returns the winner. Ties go to the nearest, then largest class."""
    most, total, best = 0.0, votes.sum(), -1
    for count in votes:
        most = max(most, count)
    for label in range(len(votes)):
        if votes[label] >= most * _SAME_VOTE and (
            best < 0
            or nearest[label] < nearest[best]
            or (nearest[label] == nearest[best] and sizes[label] > sizes[best])
        ):
            best = label
        votes[label] /= total
    return best


@borrowing_kernel
def _vote(
    voters: _Voters,
    lists: CandidateLists,
    rules: Indices,
    positions: Indices,
    left_out: Indices,
    shares: Floats,
    scratch: Floats,
    labels: Codes,
    all_votes: Floats,
) -> None:
    """Rows at one distance are counted by class before they vote, so their order cannot matter."""
    tied, nearest = scratch[0], scratch[1]
    for query, position in enumerate(positions):
        rows, distances = lists.rows[query], lists.distances[query]
        votes = all_votes[position * len(rules) :]
        excluded = voters.firsts[left_out[position]] if len(left_out) else -1
        for label in range(len(nearest)):
            nearest[label] = np.inf
            for rule in range(len(rules)):
                votes[rule, label] = 0
        start, counted, closest = 0, 0, 0.0
        while start < lists.counts[query] and counted < rules[-1, 0]:
            end, size, distance = start, 0, distances[start]
            while end < lists.counts[query] and distances[end] == distance:
                present = voters.counts[rows[end]] - (rows[end] == excluded)
                tied[voters.labels[rows[end]]] += present
                size += present
                end += 1
            closest = closest if counted else distance
            inverse = relative_inverse(distance, closest, voters.squared)
            for entry in range(start, end):
                label = voters.labels[rows[entry]]
                if tied[label]:
                    nearest[label] = min(nearest[label], distance)
                    weight = tied[label] * voters.class_weights[label]
                    for rule in range(len(rules)):
                        share = row_weight(rules[rule], counted, size, inverse)
                        votes[rule, label] += weight * share
                    tied[label] = 0
                if len(shares):
                    share = row_weight(rules[0], counted, size, inverse)
                    shares[query, entry] = share * voters.class_weights[label]
            start, counted = end, counted + size
        if len(shares):
            total = votes[0].sum()
            for entry in range(start):
                shares[query, entry] /= total
        for rule in range(len(rules)):
            winner = _winner(votes[rule], nearest, voters.class_sizes)
            labels[position * len(rules) + rule] = winner
