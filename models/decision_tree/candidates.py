"""A column's best split of a node: what it is worth, and which of them all is taken."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.criteria import ENTROPY_SUM, GAIN_RATIO, Scoring, entropy_term, mass
from models.decision_tree.sweep import Cut, Record, Records, Totals

CANDIDATE = np.dtype(
    [
        ("column", "i8"),
        ("gain", "f8"),  # The mass that the split removes.
        ("score", "f8"),  # Higher is better. Under gain ratio, it has yet to be divided by
        ("split_mass", "f8"),  # the entropy of the branches' weights, times the node's weight.
        ("first", "i8"),  # The column's entries in the node begin here, with its gaps.
        ("gaps_end", "i8"),
        ("start", "i8"),  # These three are the `Cut`'s.
        ("end", "i8"),
        ("with_gaps", "i8"),
        ("ordered_by", "i8"),  # How the categories were arranged for the cut; -1 if they were not.
    ]
)


class Ground(NamedTuple):
    """What all threads share. A node owns a range of places and one of entries."""

    rows: Codes
    """The training row at each place."""
    branches: Codes
    """By place, the branch taken at the split in hand."""
    entries: Indices
    limits: Indices
    entry_counts: Codes
    numbers: Floats
    features: Indices
    """Each column's feature."""
    head_starts: Floats
    """The bits that each column is credited with, for what it told at the root."""
    first_word: int
    multiway: bool
    safeguards: bool
    min_rows: int
    max_depth: int


@inlined_kernel
def is_category(ground: Ground, column: int) -> bool:
    return bool(ground.numbers.shape[1] <= column < ground.first_word)


@inlined_kernel
def rate_cut(scoring: Scoring, node: Totals, cut: Cut, bits: float, candidate: Record) -> None:
    candidate["start"], candidate["end"], candidate["with_gaps"] = cut.start, cut.end, cut.with_gaps
    sides = cut.sides
    mass_left = mass(scoring, sides.weight, sides.terms)
    mass_left += mass(scoring, sides.rest_weight, sides.rest_terms)
    rate(node, mass_left, bits, candidate)
    if scoring.criterion == ENTROPY_SUM:
        candidate["score"] = -cut.cost * node.weight
    if scoring.criterion == GAIN_RATIO:
        apart = entropy_term(scoring, sides.weight) + entropy_term(scoring, sides.rest_weight)
        candidate["split_mass"] = entropy_term(scoring, node.weight) - apart


@inlined_kernel
def rate(node: Totals, mass_left: float, bits: float, candidate: Record) -> None:
    """`bits` is what it takes to say which of the column's possible splits this one is.

    The best of many splits gains something by luck, and about that much.
    """
    candidate["gain"] = node.mass - mass_left
    candidate["score"] = candidate["gain"] - bits * node.mass_per_bit


@inner_kernel
def choose(ground: Ground, criterion: int, node: Totals, candidates: Records) -> int:
    """The best candidate's place. A tie goes to the earlier feature."""
    least_score = -np.inf
    if criterion == GAIN_RATIO:
        # Quinlan's rule: a tiny branch has a high ratio, so the gain must be at least average.
        least_score = -node.tolerance
        for candidate in candidates:
            least_score += candidate["score"] / len(candidates)
    best, best_feature, best_merit = 0, 0, -np.inf
    for place in range(len(candidates)):
        candidate = candidates[place]
        if candidate["score"] < least_score:
            continue
        merit = candidate["score"] + ground.head_starts[candidate["column"]] * node.mass_per_bit
        if criterion == GAIN_RATIO and merit > node.tolerance:
            merit *= node.weight / candidate["split_mass"]
        if merit >= best_merit - node.tolerance:
            feature = ground.features[candidate["column"]]
            if merit > best_merit + node.tolerance or feature < best_feature:
                best, best_feature, best_merit = place, feature, merit
    return best
