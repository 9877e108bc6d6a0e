"""From ranked neighbours to probabilities and a label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.contract import Predictions
from models.core.kernel import borrowing_kernel, inlined_kernel
from models.knn.params import Distance, Voting
from models.knn.shortlists import Shortlists, fetch_ahead

_POWERS = {"uniform": 0, "distance": 1, "squared_distance": 2}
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
    voting: Voting


def voters_of(labels: Codes, class_weights: Floats, metric: Distance) -> Voters:
    sizes = np.bincount(labels, minlength=len(class_weights)).astype(np.float64)
    return Voters(labels, class_weights, sizes, metric == "euclidean")


def rule_table(rules: Sequence[Rule]) -> Indices:
    """Each rule's k and power of the distance. The last rule must have the largest k."""
    return np.array([(rule.k, _POWERS[rule.voting]) for rule in rules])


def vote(
    voters: Voters,
    copies: Codes,
    lists: Shortlists,
    rules: Indices,
    left_out: Codes = _NOBODY,
    shares: Floats = _UNRECORDED,
) -> Predictions:
    """A prediction by each rule for the first query, then for the second, and so on.

    `left_out` names, for each query, a row of which one copy does not vote. `shares`, shaped like
    the lists, receives what one copy of each entry adds to its class's probability by the first
    rule. Entries that find all k seats taken by copies are left as they were.
    """
    count, class_count = len(lists.counts) * len(rules), len(voters.class_sizes)
    labels, votes = np.empty(count, np.int32), np.zeros((count, class_count))
    _vote(voters, copies, lists, rules, left_out, shares, np.zeros((2, class_count)), labels, votes)
    return Predictions(labels, votes)


@inlined_kernel
def _strength(rule: Indices, seated: int, tied: int, nearness: float) -> float:
    """Of each of `tied` rows, which share the seats left."""
    seats, power = max(rule[0] - seated, 0), rule[1]
    share = 1.0 if tied <= seats else seats / tied
    return share * (nearness if power > 0 else 1.0) * (nearness if power > 1 else 1.0)


@inlined_kernel
def _total(votes: Floats) -> float:
    total = 0.0
    for count in votes:
        total += count
    return total


@inlined_kernel
def _settle(votes: Floats, nearest: Floats, sizes: Floats) -> int:
    """Make the votes sum to 1, and name the winner."""
    most, total, best = 0.0, _total(votes), -1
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
    copies: Codes,
    lists: Shortlists,
    rules: Indices,
    left_out: Codes,
    shares: Floats,
    scratch: Floats,
    labels: Codes,
    all_votes: Floats,
) -> None:
    """Rows at one distance are counted by class before they vote, so their order cannot matter."""
    tied, nearest = scratch[0], scratch[1]
    for query in range(len(lists.counts)):
        fetch_ahead(lists, query, copies)
        fetch_ahead(lists, query, voters.labels)
        rows, distances = lists.rows[query], lists.distances[query]
        votes = all_votes[query * len(rules) :]
        absent = left_out[query] if len(left_out) else -1
        for label in range(len(nearest)):
            nearest[label] = np.inf
        start, seated, closest = 0, 0, 0.0
        while start < lists.counts[query] and seated < rules[-1, 0]:
            end, size, reach = start, 0, distances[start]
            while end < lists.counts[query] and distances[end] == reach:
                present = copies[rows[end]] - (rows[end] == absent)
                tied[voters.labels[rows[end]]] += present
                size += present
                end += 1
            closest = closest if seated else reach
            nearness = closest / reach if reach > closest else 1.0
            nearness = np.sqrt(nearness) if voters.squared else nearness
            for entry in range(start, end):
                label = voters.labels[rows[entry]]
                if tied[label]:
                    nearest[label] = min(nearest[label], reach)
                    weight = tied[label] * voters.class_weights[label]
                    for rule in range(len(rules)):
                        votes[rule, label] += weight * _strength(
                            rules[rule], seated, size, nearness
                        )
                    tied[label] = 0
                if len(shares):
                    strength = _strength(rules[0], seated, size, nearness)
                    shares[query, entry] = strength * voters.class_weights[label]
            start, seated = end, seated + size
        if len(shares):
            total = _total(votes[0])
            for entry in range(start):
                shares[query, entry] /= total
        for rule in range(len(rules)):
            labels[query * len(rules) + rule] = _settle(votes[rule], nearest, voters.class_sizes)
