"""Scores each column's best split of a node, and chooses among these candidates."""

import numpy as np

from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.growth.criteria import (
    ENTROPY_SUM,
    GAIN_RATIO,
    Criterion,
    entropy_term,
    weighted_impurity,
)
from models.decision_tree.growth.state import GrowerState, Record, Records
from models.decision_tree.growth.sweep import NodeStats, SplitPoint


@inlined_kernel
def record_split(
    criterion: Criterion, node: NodeStats, cut: SplitPoint, bits: float, candidate: Record
) -> None:
    """Write a binary split into `candidate`, and score it with a penalty of `bits`."""
    candidate["start"], candidate["end"] = cut.start, cut.end
    candidate["with_missing"], sides = cut.with_missing, cut.sides
    remaining = weighted_impurity(criterion, sides.weight, sides.terms)
    remaining += weighted_impurity(criterion, sides.rest_weight, sides.rest_terms)
    set_gain(node, remaining, bits, candidate)
    if criterion.kind == ENTROPY_SUM:
        candidate["score"] = -cut.cost * node.weight
    if criterion.kind == GAIN_RATIO:
        apart = entropy_term(criterion, sides.weight) + entropy_term(criterion, sides.rest_weight)
        candidate["split_information"] = entropy_term(criterion, node.weight) - apart


@inlined_kernel
def set_gain(node: NodeStats, remaining: float, bits: float, candidate: Record) -> None:
    """Score a split whose branches' weighted impurities sum to `remaining`.

    The best of many splits gains something by luck, so it pays a minimum description length
    penalty: the `bits` needed to say which of the column's splits it is.
    """
    candidate["gain"] = node.weighted_impurity - remaining
    candidate["score"] = candidate["gain"] - bits * node.gain_per_bit


@inner_kernel
def choose_split(state: GrowerState, node: NodeStats, candidates: Records) -> int:
    """The best candidate's position. A tie goes to the earlier feature."""
    least_score = -np.inf
    if state.criterion.kind == GAIN_RATIO:
        # Quinlan's rule: a tiny branch has a high ratio, so the gain must be at least average.
        least_score = -node.tolerance
        for candidate in candidates:
            least_score += candidate["score"] / len(candidates)
    best, best_feature, best_score = 0, 0, -np.inf
    for place in range(len(candidates)):
        candidate = candidates[place]
        if candidate["score"] < least_score:
            continue
        score = candidate["score"] + state.root_bonuses[candidate["column"]] * node.gain_per_bit
        if state.criterion.kind == GAIN_RATIO and score > node.tolerance:
            score *= node.weight / candidate["split_information"]
        if score >= best_score - node.tolerance:
            feature = state.features[candidate["column"]]
            if score > best_score + node.tolerance or feature < best_feature:
                best, best_feature, best_score = place, feature, score
    return best
