"""From ranked neighbours to probabilities and a label."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.contract import Predictions
from models.core.kernel import borrowing_kernel, inlined_kernel
from models.knn.params import Distance
from models.knn.shortlists import Shortlists

_NOBODY = np.empty(0, np.int32)
_UNRECORDED = np.empty((0, 0))

# Shares such as thirds do not add up exactly.
_SAME_VOTE = 1 - 1e-12


class Voters(NamedTuple):
    labels: Codes
    class_weights: Floats
    class_sizes: Floats
    squared: bool
    """Whether their distances are ranked as squares."""


class Rule(NamedTuple):
    k: int
    by_distance: bool


def voters_of(labels: Codes, class_weights: Floats, metric: Distance) -> Voters:
    sizes = np.bincount(labels, minlength=len(class_weights)).astype(np.float64)
    return Voters(labels, class_weights, sizes, metric == "euclidean")


def vote(
    voters: Voters,
    copies: Codes,
    lists: Shortlists,
    rule: Rule,
    left_out: Codes = _NOBODY,
    strengths: Floats = _UNRECORDED,
) -> Predictions:
    """`left_out` names, for each query, a row of which one copy does not vote.

    `strengths`, shaped like the lists, receives each entry's vote for one copy, before class
    weights and before the votes are made to sum to 1.
    """
    query_count, class_count = len(lists.counts), len(voters.class_sizes)
    labels, votes = np.empty(query_count, np.int32), np.zeros((query_count, class_count))
    tallies = np.zeros((2, class_count))
    _vote(voters, copies, lists, *rule, left_out, strengths, tallies, labels, votes)
    return Predictions(labels, votes)


@inlined_kernel
def _winner(votes: Floats, nearest: Floats, sizes: Floats) -> int:
    most = 0.0
    for count in votes:
        most = max(most, count)
    best = -1
    for label in range(len(votes)):
        if votes[label] >= most * _SAME_VOTE and (
            best < 0
            or nearest[label] < nearest[best]
            or (nearest[label] == nearest[best] and sizes[label] > sizes[best])
        ):
            best = label
    return best


@borrowing_kernel
def _vote(
    voters: Voters,
    copies: Codes,
    lists: Shortlists,
    k: int,
    by_distance: bool,
    left_out: Codes,
    strengths: Floats,
    tallies: Floats,
    labels: Codes,
    all_votes: Floats,
) -> None:
    """Rows at one distance are counted by class before they vote, so their order cannot matter."""
    tied, nearest = tallies[0], tallies[1]
    for query in range(len(labels)):
        rows, distances, votes = lists.rows[query], lists.distances[query], all_votes[query]
        absent = left_out[query] if len(left_out) else -1
        start, seats, closest = 0, k, 0.0
        while start < lists.counts[query] and seats > 0:
            end, size, reach = start, 0, distances[start]
            while end < lists.counts[query] and distances[end] == reach:
                present = copies[rows[end]] - (rows[end] == absent)
                tied[voters.labels[rows[end]]] += present
                size += present
                end += 1
            closest = reach if seats == k else closest
            strength = 1.0 if size <= seats else seats / size
            if by_distance and reach > closest:
                strength *= np.sqrt(closest / reach) if voters.squared else closest / reach
            for entry in range(start, end):
                label = voters.labels[rows[entry]]
                nearest[label] = reach if votes[label] == 0 else nearest[label]
                votes[label] += tied[label] * strength * voters.class_weights[label]
                tied[label] = 0
                if len(strengths):
                    strengths[query, entry] = strength
            start, seats = end, seats - size
        labels[query] = _winner(votes, nearest, voters.class_sizes)
        total = 0.0
        for count in votes:
            total += count
        for label in range(len(votes)):
            votes[label] /= total
