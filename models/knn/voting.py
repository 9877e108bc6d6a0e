"""Classification: from each query's ranked neighbours to class probabilities and a label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.contract import Predictions
from models.knn.index.candidates import CandidateLists
from models.knn.params import Distance, Voting

_POWERS = {"uniform": 0, "distance": 1, "squared_distance": 2}
_NONE_LEFT_OUT = np.empty(0, np.int32)
_NO_SHARES = np.empty((0, 0))

# Shares such as thirds do not add up exactly.
_SAME_VOTE = 1 - 1e-12


class Voters(NamedTuple):
    """The training rows' `labels` (rows,), and each class's weight and size (classes,)."""

    labels: Codes
    class_weights: Floats
    class_sizes: Floats
    squared: bool
    """Whether distances are ranked as squares."""


class VotingRule(NamedTuple):
    k: int
    voting: Voting


def voters_of(labels: Codes, class_weights: Floats, metric: Distance) -> Voters:
    sizes = np.bincount(labels, minlength=len(class_weights)).astype(np.float64)
    return Voters(labels, class_weights, sizes, metric == "euclidean")


def rule_table(rules: Sequence[VotingRule]) -> Indices:
    """(rules, 2): k, and the power of the distance. The last rule must have the largest k."""
    return np.array([(rule.k, _POWERS[rule.voting]) for rule in rules])


def blank_predictions(voters: Voters, count: int) -> Predictions:
    return Predictions(np.empty(count, np.int32), np.empty((count, len(voters.class_sizes))))


def vote(
    voters: Voters,
    row_counts: Codes,
    lists: CandidateLists,
    rules: Indices,
    positions: Indices,
    found: Predictions,
    left_out: Codes = _NONE_LEFT_OUT,
    shares: Floats = _NO_SHARES,
) -> None:
    """Writes row `position * len(rules) + rule` of `found` for each list and each rule.

    `row_counts` is the size of each row's group of duplicates. For leave-one-out, `left_out` names
    for each position a group that loses one row. `shares` (queries, capacity) receives what one row
    of each entry adds to its class's probability by the first rule, if that entry votes.
    """
    scratch = np.zeros((2, len(voters.class_sizes)))
    _vote(voters, row_counts, lists, rules, positions, left_out, shares, scratch, *found)


@inlined_kernel
def _row_vote(rule: Indices, counted: int, tied: int, inverse: float) -> float:
    """The vote of each of `tied` equidistant rows, which share what `counted` leaves of k."""
    remaining, power = max(rule[0] - counted, 0), rule[1]
    share = 1.0 if tied <= remaining else remaining / tied
    return share * (inverse if power > 0 else 1.0) * (inverse if power > 1 else 1.0)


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
    voters: Voters,
    row_counts: Codes,
    lists: CandidateLists,
    rules: Indices,
    positions: Indices,
    left_out: Codes,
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
        excluded = left_out[position] if len(left_out) else -1
        for label in range(len(nearest)):
            nearest[label] = np.inf
            for rule in range(len(rules)):
                votes[rule, label] = 0
        start, counted, closest = 0, 0, 0.0
        while start < lists.counts[query] and counted < rules[-1, 0]:
            end, size, distance = start, 0, distances[start]
            while end < lists.counts[query] and distances[end] == distance:
                present = row_counts[rows[end]] - (rows[end] == excluded)
                tied[voters.labels[rows[end]]] += present
                size += present
                end += 1
            closest = closest if counted else distance
            # The inverse distance, relative to the nearest row's so that it cannot overflow.
            inverse = closest / distance if distance > closest else 1.0
            inverse = np.sqrt(inverse) if voters.squared else inverse
            for entry in range(start, end):
                label = voters.labels[rows[entry]]
                if tied[label]:
                    nearest[label] = min(nearest[label], distance)
                    weight = tied[label] * voters.class_weights[label]
                    for rule in range(len(rules)):
                        share = _row_vote(rules[rule], counted, size, inverse)
                        votes[rule, label] += weight * share
                    tied[label] = 0
                if len(shares):
                    share = _row_vote(rules[0], counted, size, inverse)
                    shares[query, entry] = share * voters.class_weights[label]
            start, counted = end, counted + size
        if len(shares):
            total = votes[0].sum()
            for entry in range(start):
                shares[query, entry] /= total
        for rule in range(len(rules)):
            winner = _winner(votes[rule], nearest, voters.class_sizes)
            labels[position * len(rules) + rule] = winner
