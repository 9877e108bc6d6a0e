"""From ranked neighbours to probabilities and a label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.contract import Predictions
from models.knn.lanes import prefetch
from models.knn.params import Distance, Voting
from models.knn.shortlists import QUERIES_AHEAD, Shortlists, fetch_ahead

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


def blank_predictions(voters: Voters, count: int) -> Predictions:
    return Predictions(np.empty(count, np.int32), np.empty((count, len(voters.class_sizes))))


def vote(
    voters: Voters,
    copies: Codes,
    lists: Shortlists,
    rules: Indices,
    positions: Indices,
    found: Predictions,
    left_out: Codes = _NOBODY,
    shares: Floats = _UNRECORDED,
) -> None:
    """`found` holds a prediction by each rule for position 0, then for position 1, and so on.

    `left_out` names, for each position, a row of which one copy does not vote. `shares`, shaped
    like the lists, receives what one copy of each entry adds to its class's probability by the
    first rule. Entries that find all k seats taken by copies are left as they were.
    """
    scratch = np.zeros((2, len(voters.class_sizes)))
    _vote(voters, copies, lists, rules, positions, left_out, shares, scratch, *found)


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
        fetch_ahead(lists, query, copies)
        fetch_ahead(lists, query, voters.labels)
        later = positions[min(query + QUERIES_AHEAD, len(positions) - 1)] * len(rules)
        prefetch(all_votes[later])
        prefetch(labels[later:])
        rows, distances = lists.rows[query], lists.distances[query]
        votes = all_votes[position * len(rules) :]
        absent = left_out[position] if len(left_out) else -1
        for label in range(len(nearest)):
            nearest[label] = np.inf
            for rule in range(len(rules)):
                votes[rule, label] = 0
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
            winner = _settle(votes[rule], nearest, voters.class_sizes)
            labels[position * len(rules) + rule] = winner
